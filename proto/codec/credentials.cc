#include "codec/credentials.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <memory>

#include "absl/strings/ascii.h"

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::codec {

using internal::Fail;
using internal::Printable;

namespace {

int NoPassphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*user*/) { return 0; }

// The first object of its kind in the text, or null.
template <class T>
std::unique_ptr<T, void (*)(T*)> Parse(const std::string& pem,
                                       T* (*read)(BIO*, T**, pem_password_cb*, void*),
                                       void (*release)(T*)) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> in(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  T* const object = read(in.get(), nullptr, NoPassphrase, nullptr);
  ERR_clear_error();
  return {object, release};
}

auto CertificateIn(const std::string& pem) { return Parse(pem, PEM_read_bio_X509, X509_free); }

// Loads the chain into OpenSSL now, as gRPC would only once a connection needs it. OpenSSL refuses
// keys and signatures that are weaker than the system's settings allow.
void ExpectUsable(const std::string& chain, const std::string& key_path) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_method()),
                                                                  SSL_CTX_free);
  const std::unique_ptr<BIO, decltype(&BIO_free)> in(
      BIO_new_mem_buf(chain.data(), static_cast<int>(chain.size())), BIO_free);
  if (context == nullptr || in == nullptr) throw std::bad_alloc();
  const auto next = [&] {
    return std::unique_ptr<X509, decltype(&X509_free)>(
        PEM_read_bio_X509(in.get(), nullptr, NoPassphrase, nullptr), X509_free);
  };
  bool usable = SSL_CTX_use_certificate(context.get(), next().get()) == 1;
  while (usable) {
    const auto issuer = next();
    if (issuer == nullptr) break;
    usable = SSL_CTX_add1_chain_cert(context.get(), issuer.get()) == 1;
  }
  const char* cause = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  if (usable) return;
  Fail(Reason::kInvalidValue, "TLS refuses the certificate of the key ", Printable(key_path), ": ",
       cause != nullptr ? cause : "it is unsound",
       "; use RSA with 2048 bits or more, or an elliptic curve, and SHA-256");
}

}  // namespace

std::string CheckedToken(std::string_view token) {
  std::string bare(token);
  absl::StripAsciiWhitespace(&bare);
  if (bare.empty() || bare.size() > kMaxTokenBytes ||
      !std::all_of(bare.begin(), bare.end(), absl::ascii_isgraph)) {
    Fail(Reason::kInvalidValue, "a token must be 1 to ", kMaxTokenBytes,
         " ASCII letters, digits and signs, without spaces");
  }
  return bare;
}

std::string ReadCredentials(const std::string& path, std::string_view what) {
  constexpr std::size_t kMaxBytes = 16 << 20;
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (std::array<char, 4096> part{}; file && text.size() <= kMaxBytes;) {
    file.read(part.data(), part.size());
    text.append(part.data(), file.gcount());
  }
  if (!file.eof()) {
    Fail(Reason::kInvalidValue, "can't read ", what, " ", Printable(path), ": ",
         file ? "it is larger than 16 MiB" : std::strerror(errno));
  }
  return text;
}

std::string ReadCertificates(const std::string& path) {
  if (path.empty()) return "";
  std::string pem = ReadCredentials(path, "the certificate");
  if (CertificateIn(pem) == nullptr)
    Fail(Reason::kInvalidValue, Printable(path), " holds no certificate in PEM");
  return pem;
}

std::string ReadKeyOf(const std::string& certificates, const std::string& path) {
  if (certificates.empty() != path.empty())
    Fail(Reason::kInvalidValue, "a certificate needs its key: give both --tls-cert and --tls-key");
  if (path.empty()) return "";
  std::string pem = ReadCredentials(path, "the key");
  const auto key = Parse(pem, PEM_read_bio_PrivateKey, EVP_PKEY_free);
  if (key == nullptr)
    Fail(Reason::kInvalidValue, Printable(path),
         " holds no private key in PEM, or one with a passphrase");
  const bool fits = X509_check_private_key(CertificateIn(certificates).get(), key.get()) == 1;
  ERR_clear_error();
  if (!fits)
    Fail(Reason::kInvalidValue, "the key ", Printable(path), " is not that of the certificate");
  ExpectUsable(certificates, path);
  return pem;
}

bool HasExpired(const std::string& certificates) {
  return X509_cmp_current_time(X509_get0_notAfter(CertificateIn(certificates).get())) < 0;
}

}  // namespace orrery::codec
