#include "transport/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <memory>

#include "absl/cleanup/cleanup.h"

#include "codec/credentials.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::server {
namespace {

using internal::Fail;
using internal::Printable;

// The first object of its kind in the text, or null. It never asks for a passphrase.
template <class T>
std::unique_ptr<T, void (*)(T*)> Parse(const std::string& pem,
                                       T* (*read)(BIO*, T**, pem_password_cb*, void*),
                                       void (*release)(T*)) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> in(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  return {read(
              in.get(), nullptr, [](char*, int, int, void*) { return 0; }, nullptr),
          release};
}

auto CertificateIn(const std::string& pem, const std::string& path) {
  auto certificate = Parse(pem, PEM_read_bio_X509, X509_free);
  if (certificate == nullptr) Fail(Reason::kInvalidValue, Printable(path), " holds no certificate");
  return certificate;
}

}  // namespace

std::optional<TlsFiles> ReadTlsFiles(const ServerOptions& options) {
  if (options.tls_cert_file.empty() && options.tls_key_file.empty() &&
      options.tls_client_ca_file.empty())
    return std::nullopt;
  if (options.tls_cert_file.empty() || options.tls_key_file.empty())
    Fail(Reason::kInvalidValue, "TLS needs both --tls-cert and --tls-key");
  TlsFiles files{codec::ReadPem(options.tls_cert_file, "the certificate"),
                 codec::ReadPem(options.tls_key_file, "the key"),
                 codec::ReadPem(options.tls_client_ca_file, "the clients' CA")};
  const absl::Cleanup forget = ERR_clear_error;
  const auto certificate = CertificateIn(files.certificates, options.tls_cert_file);
  const auto key = Parse(files.key, PEM_read_bio_PrivateKey, EVP_PKEY_free);
  if (key == nullptr)
    Fail(Reason::kInvalidValue, Printable(options.tls_key_file),
         " holds no private key, or one with a passphrase");
  if (X509_check_private_key(certificate.get(), key.get()) != 1) {
    Fail(Reason::kInvalidValue, "the key ", Printable(options.tls_key_file),
         " is not that of the certificate ", Printable(options.tls_cert_file));
  }
  if (X509_cmp_current_time(X509_get0_notAfter(certificate.get())) < 0 && options.warn)
    options.warn("the certificate " + options.tls_cert_file +
                 " has expired, so clients will refuse it");
  if (!files.client_ca.empty()) CertificateIn(files.client_ca, options.tls_client_ca_file);
  return files;
}

}  // namespace orrery::server
