#include "cluster/blobs/s3_store.h"

#include <curl/curl.h>
#include <pugixml.hpp>

#include <random>
#include <span>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

#include "access/tokens.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/interrupt.h"
#include "orrery/internal/mutex.h"
#include "orrery/internal/text.h"

namespace orrery::server {
namespace {

using internal::Cat;

// The first of these variables that is set.
std::string Variable(std::initializer_list<const char*> names, const char* otherwise = "") {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') return value;
  }
  return otherwise;
}

// Signing needs the query in canonical form, and Debian 12's libcurl doesn't canonicalize it.
std::string InQuery(const std::string& text) {
  const std::unique_ptr<char, decltype(&curl_free)> escaped(
      curl_easy_escape(nullptr, text.c_str(), 0), curl_free);
  if (escaped == nullptr) throw std::bad_alloc();
  return escaped.get();
}

class S3Store final : public ObjectStore {
 public:
  S3Store(const std::string& place, const std::string& folder) : place_("s3://" + place) {
    const auto is_plain = [](char c) {
      return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.' || c == '/';
    };
    const std::vector<std::string> parts = absl::StrSplit(place, '/', absl::SkipEmpty());
    if (parts.empty() || !std::ranges::all_of(place, is_plain) ||
        std::ranges::count(parts, "..") + std::ranges::count(parts, ".") > 0) {
      internal::Fail(Reason::kInvalidValue, "--blobs: ", internal::Excerpt(place_),
                     " needs a bucket, and may have only letters, digits, '-', '_', '.' and '/'");
    }
    if (key_id_.empty() || secret_.empty())
      internal::Fail(Reason::kInvalidValue,
                     "--blobs in S3 needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    for (const std::string& part : std::span(parts).subspan(1)) prefix_ += part + "/";
    prefix_ += folder + "/";
    const std::string endpoint = Variable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"},
                                          Cat("https://s3.", region_, ".amazonaws.com").c_str());
    if (!endpoint.starts_with("http://") && !endpoint.starts_with("https://"))
      internal::Fail(Reason::kInvalidValue,
                     "AWS_ENDPOINT_URL must begin with https:// or http://, and is ",
                     internal::Excerpt(endpoint));
    bucket_url_ = Cat(absl::StripSuffix(endpoint, "/"), "/", parts[0]);
    curl_global_init(CURL_GLOBAL_DEFAULT);
  }

  void MakeFolder() override {}
  void Put(const std::string& name, std::string_view bytes, const Stop& stop) override {
    Send("PUT", PathOf(name), bytes, stop);
  }
  std::string Get(const std::string& name, const Stop& stop) override {
    return Send("GET", PathOf(name), {}, stop);
  }
  void Delete(const std::string& name, const Stop& stop) override {
    Send("DELETE", PathOf(name), {}, stop);
  }

  std::vector<std::string> List(const Stop& stop) override {
    std::vector<std::string> names;
    for (std::string token;;) {
      const std::string query =
          Cat("?", token.empty() ? "" : "continuation-token=" + InQuery(token) + "&",
              "list-type=2&prefix=", InQuery(prefix_));
      pugi::xml_document page;
      const bool parsed = page.load_string(Send("GET", query, {}, stop).c_str());
      const pugi::xml_node result = page.child("ListBucketResult");
      const bool has_more = result.child("IsTruncated").text().as_bool();
      const std::string last = std::exchange(token, result.child_value("NextContinuationToken"));
      if (!parsed || result.empty() || (has_more && (token.empty() || token == last)))
        internal::Fail(Reason::kStorageFailed, place_,
                       " gave something else than a list of objects");
      for (const pugi::xml_node object : result.children("Contents"))
        names.emplace_back(absl::StripPrefix(object.child_value("Key"), prefix_));
      if (!has_more) return names;
    }
  }

 private:
  using Handle = std::unique_ptr<CURL, decltype(&curl_easy_cleanup)>;

  struct Answer {
    CURLcode transfer;
    long status = 0;  // NOLINT(google-runtime-int): libcurl's type.
    std::string body = {};
  };

  std::string PathOf(const std::string& name) const { return Cat("/", prefix_, name); }

  std::string Send(const char* method, const std::string& path, std::string_view body,
                   const Stop& stop) {
    // S3 fails or throttles a request now and then, and asks its clients to retry.
    constexpr int kAttempts = 6;
    const internal::Interrupt interrupt(stop);
    for (int attempt = 1;; ++attempt) {
      Answer answer = Attempt(method, bucket_url_ + path, body);
      if (answer.transfer == CURLE_OK && answer.status / 100 == 2) return std::move(answer.body);
      internal::CheckInterrupt();
      pugi::xml_document error;
      error.load_string(answer.body.c_str());
      const std::string code = error.child("Error").child_value("Code");
      const bool may_pass =
          answer.transfer == CURLE_OK
              ? answer.status >= 500 || answer.status == 429 || code == "RequestTimeout"
              : answer.transfer != CURLE_OPERATION_TIMEDOUT || attempt == 1;
      if (!may_pass || attempt == kAttempts) {
        internal::Fail(Reason::kStorageFailed, place_, " failed a ", method, ": ",
                       answer.transfer != CURLE_OK
                           ? curl_easy_strerror(answer.transfer)
                           : Cat("HTTP ", answer.status, " ", internal::Excerpt(code)),
                       answer.status / 100 == 3 ? "; is AWS_REGION the bucket's region?" : "");
      }
      const unsigned most_ms = 50U << attempt;
      for (unsigned left = most_ms / 2 + std::random_device()() % (most_ms / 2); left >= 10;
           left -= 10) {
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
        internal::CheckInterrupt();
      }
    }
  }

  Answer Attempt(std::string_view method, const std::string& url, std::string_view body) {
    const TokenHash hash = HashOf(body);
    std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(nullptr,
                                                                        curl_slist_free_all);
    const auto add = [&](const std::string& header) {
      headers.reset(curl_slist_append(headers.release(), header.c_str()));
    };
    add("x-amz-content-sha256: " +
        absl::BytesToHexString({reinterpret_cast<const char*>(hash.data()), hash.size()}));
    if (!session_token_.empty()) add("x-amz-security-token: " + session_token_);

    Answer answer{};
    Handle handle = TakeHandle();
    const auto set = [curl = handle.get()](CURLoption option, auto value) {
      curl_easy_setopt(curl, option, value);
    };
    if (method == "PUT") {
      add("Content-Type: application/octet-stream");
      set(CURLOPT_POSTFIELDS, body.data());
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
    }
    set(CURLOPT_URL, url.c_str());
    set(CURLOPT_CUSTOMREQUEST, std::string(method).c_str());
    set(CURLOPT_HTTPHEADER, headers.get());
    set(CURLOPT_AWS_SIGV4, Cat("aws:amz:", region_, ":s3").c_str());
    set(CURLOPT_USERNAME, key_id_.c_str());
    set(CURLOPT_PASSWORD, secret_.c_str());
    if (!ca_file_.empty()) set(CURLOPT_CAINFO, ca_file_.c_str());
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, 3L);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, 10L);
    set(CURLOPT_WRITEDATA, &answer.body);
    set(
        CURLOPT_WRITEFUNCTION, +[](char* data, std::size_t /*one*/, std::size_t size, void* to) {
          return internal::Catch([&] { static_cast<std::string*>(to)->append(data, size); }).ok()
                     ? size
                     : 0;
        });
    set(CURLOPT_NOPROGRESS, 0L);
    set(
        CURLOPT_XFERINFOFUNCTION, +[](void*, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
          return internal::Catch(internal::CheckInterrupt).ok() ? 0 : 1;
        });
    answer.transfer = curl_easy_perform(handle.get());
    curl_easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &answer.status);
    curl_easy_reset(handle.get());
    const internal::MutexLock lock(mutex_);
    idle_.push_back(std::move(handle));
    return answer;
  }

  // Handles are reused, since each keeps its connection open.
  Handle TakeHandle() {
    const internal::MutexLock lock(mutex_);
    if (idle_.empty()) return {curl_easy_init(), curl_easy_cleanup};
    Handle handle = std::move(idle_.back());
    idle_.pop_back();
    return handle;
  }

  const std::string place_;
  const std::string region_ = Variable({"AWS_REGION", "AWS_DEFAULT_REGION"}, "us-east-1");
  const std::string key_id_ = Variable({"AWS_ACCESS_KEY_ID"});
  const std::string secret_ = Variable({"AWS_SECRET_ACCESS_KEY"});
  const std::string session_token_ = Variable({"AWS_SESSION_TOKEN"});
  const std::string ca_file_ = Variable({"AWS_CA_BUNDLE"});
  std::string bucket_url_;
  std::string prefix_;
  internal::Mutex mutex_;
  std::vector<Handle> idle_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::unique_ptr<ObjectStore> NewS3Store(const std::string& place, const std::string& folder) {
  return std::make_unique<S3Store>(place, folder);
}

}  // namespace orrery::server
