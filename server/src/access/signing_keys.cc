#include "access/signing_keys.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include <algorithm>
#include <array>
#include <memory>

#include "absl/strings/ascii.h"

#include "codec/credentials.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::server {
namespace {

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;

[[noreturn]] void RefuseKeyFile(const std::string& path, const std::string& why) {
  ERR_clear_error();
  internal::Fail(Reason::kInvalidValue, internal::Printable(path), " ", why);
}

std::string ReadKeyFile(const std::string& path, const char* what) {
  std::string text = codec::ReadCredentials(path, what);
  if (text.starts_with("\xFF\xFE") && text.find('\0') == 3)
    RefuseKeyFile(path, "is UTF-16; save it as UTF-8");
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

Bio BioOf(std::string_view text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

// Keeps OpenSSL from asking at the terminal.
int NoPassword(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

std::string AlgorithmOf(const EVP_PKEY& key, const std::string& path) {
  const int bits = EVP_PKEY_bits(&key);
  if (EVP_PKEY_base_id(&key) == EVP_PKEY_RSA && bits >= 2048) return "RS256";
  std::array<char, 64> curve = {};
  if (EVP_PKEY_base_id(&key) == EVP_PKEY_EC)
    EVP_PKEY_get_group_name(&key, curve.data(), curve.size(), nullptr);
  for (const std::string_view known : {"prime256v1", "secp384r1", "secp521r1"}) {
    if (known == curve.data()) return internal::Cat("ES", std::min(bits, 512));
  }
  RefuseKeyFile(path,
                "has a key that can't sign players' tokens; use RSA of 2048 bits or more, or EC on "
                "P-256, P-384 or P-521");
}

// Null unless the first block has a public key or a certificate.
Key PublicKeyIn(std::string_view block) {
  if (!block.starts_with("-----BEGIN CERTIFICATE"))
    return {PEM_read_bio_PUBKEY(BioOf(block).get(), nullptr, NoPassword, nullptr), EVP_PKEY_free};
  const std::unique_ptr<X509, decltype(&X509_free)> certificate(
      PEM_read_bio_X509(BioOf(block).get(), nullptr, NoPassword, nullptr), X509_free);
  return {certificate == nullptr ? nullptr : X509_get_pubkey(certificate.get()), EVP_PKEY_free};
}

std::string PemOf(EVP_PKEY& key) {
  const Bio out(BIO_new(BIO_s_mem()), BIO_free);
  std::string pem(PEM_write_bio_PUBKEY(out.get(), &key) == 1 ? BIO_ctrl_pending(out.get()) : 0,
                  '\0');
  if (BIO_read(out.get(), pem.data(), static_cast<int>(pem.size())) <= 0) throw std::bad_alloc();
  return pem;
}

}  // namespace

std::vector<SigningKey> ReadPublicKeys(const std::string& path) {
  constexpr std::string_view kBegin = "-----BEGIN ";
  const std::string text = ReadKeyFile(path, "the players' key");
  if (text.find("PRIVATE KEY-----") != std::string::npos)
    RefuseKeyFile(path,
                  "has a private key, which only the login service needs; `openssl pkey -pubout` "
                  "gives the public one");
  std::vector<SigningKey> keys;
  for (std::size_t at = text.find(kBegin), next = 0; at != std::string::npos; at = next) {
    next = text.find(kBegin, at + 1);
    const Key key = PublicKeyIn(std::string_view(text).substr(at, next - at));
    if (key == nullptr)
      RefuseKeyFile(path,
                    internal::Cat("has no public key in its PEM block number ", keys.size() + 1));
    keys.push_back({AlgorithmOf(*key, path), PemOf(*key)});
  }
  if (keys.empty())
    RefuseKeyFile(path,
                  "holds no public key in PEM; for a shared secret, use --player-secret-file");
  return keys;
}

SigningKey ReadPrivateKey(const std::string& path) {
  std::string pem = ReadKeyFile(path, "the signing key");
  const Key key(PEM_read_bio_PrivateKey(BioOf(pem).get(), nullptr, NoPassword, nullptr),
                EVP_PKEY_free);
  if (key == nullptr)
    RefuseKeyFile(path, "holds no private key in PEM, or one that has a password");
  return {AlgorithmOf(*key, path), std::move(pem)};
}

SigningKey ReadSecret(const std::string& path) {
  std::string secret = ReadKeyFile(path, "the players' secret");
  const auto is_binary = [](char c) { return absl::ascii_iscntrl(c) && !absl::ascii_isspace(c); };
  if (internal::IsUtf8(secret) && std::ranges::none_of(secret, is_binary))
    absl::StripAsciiWhitespace(&secret);
  if (secret.empty()) RefuseKeyFile(path, "is empty; `openssl rand -hex 32` makes a secret");
  if (secret.find("-----BEGIN ") != std::string::npos)
    RefuseKeyFile(
        path,
        "is in PEM, and whoever has a public key could sign with it as a secret; use --player-key");
  return {"HS256", std::move(secret)};
}

}  // namespace orrery::server
