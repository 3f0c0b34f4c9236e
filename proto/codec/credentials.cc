#include "codec/credentials.h"

#include <openssl/err.h>
#include <openssl/pem.h>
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

// The first object of its kind in the text, or null. It never asks for a passphrase.
template <class T>
std::unique_ptr<T, void (*)(T*)> Parse(const std::string& pem,
                                       T* (*read)(BIO*, T**, pem_password_cb*, void*),
                                       void (*release)(T*)) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> in(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  T* const object = read(
      in.get(), nullptr, [](char*, int, int, void*) { return 0; }, nullptr);
  ERR_clear_error();
  return {object, release};
}

auto CertificateIn(const std::string& pem) { return Parse(pem, PEM_read_bio_X509, X509_free); }

}  // namespace

std::string CheckedToken(std::string_view token) {
  constexpr std::size_t kMaxTokenBytes = 1024;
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
  return pem;
}

bool HasExpired(const std::string& certificates) {
  return X509_cmp_current_time(X509_get0_notAfter(CertificateIn(certificates).get())) < 0;
}

}  // namespace orrery::codec
