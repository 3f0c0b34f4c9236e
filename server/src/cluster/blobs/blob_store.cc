#include "cluster/blobs/blob_store.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

#include "orrery/internal/failure.h"
#include "orrery/internal/interrupt.h"

namespace orrery::server {
namespace {

constexpr std::size_t kObjectBytes = 8 << 20;

std::string ObjectOf(const std::string& blob, std::uint32_t part) {
  return absl::StrCat(blob, ".", absl::Dec(part, absl::kZeroPad6));
}

}  // namespace

std::string BlobName::text() const {
  return absl::StrCat(absl::Hex(epoch, absl::kZeroPad16), "-", sequence, "-", fence, "-",
                      absl::Hex(nonce, absl::kZeroPad16), "-", world,
                      kind == Kind::kCheckpoint ? ".checkpoint" : ".records");
}

std::optional<BlobName> BlobName::OfObject(const std::string& object) {
  const std::string blob = object.substr(0, object.rfind('.'));
  const std::vector<std::string> fields =
      absl::StrSplit(blob.substr(0, blob.rfind('.')), absl::MaxSplits('-', 4));
  if (fields.size() != 5) return std::nullopt;
  BlobName name{
      blob.ends_with(".checkpoint") ? Kind::kCheckpoint : Kind::kRecords, fields[4], 0, 0, 0, 0};
  const bool parsed =
      absl::SimpleHexAtoi(fields[0], &name.epoch) && absl::SimpleAtoi(fields[1], &name.sequence) &&
      absl::SimpleAtoi(fields[2], &name.fence) && absl::SimpleHexAtoi(fields[3], &name.nonce);
  return parsed && name.text() == blob ? std::optional(name) : std::nullopt;
}

void BlobStore::CountIfItFails(absl::FunctionRef<void()> request) {
  const absl::Status status = internal::Catch(request);
  if (ReasonOf(status) != Reason::kStorageFailed) return OrThrow(status);
  ++failures_;
  internal::Fail(Reason::kUnavailable, "the blob store fails: ", status.message());
}

stored::Blob BlobStore::Write(const BlobName& name, absl::FunctionRef<void(Sink)> produce,
                              const Stop& stop) {
  const internal::Interrupt interrupt(stop);
  stored::Blob blob;
  blob.set_name(name.text());
  std::string object;
  const auto flush = [&] {
    CountIfItFails([&] { objects_->Put(ObjectOf(blob.name(), blob.parts()), object, stop); });
    blob.set_parts(blob.parts() + 1);
    blob.set_bytes(blob.bytes() + object.size());
    object.clear();
  };
  produce([&](std::string_view bytes) {
    internal::CheckInterrupt();
    while (!bytes.empty()) {
      const std::string_view part = bytes.substr(0, kObjectBytes - object.size());
      object += part;
      bytes.remove_prefix(part.size());
      if (object.size() == kObjectBytes) flush();
    }
  });
  if (!object.empty()) flush();
  return blob;
}

void BlobStore::Read(const stored::Blob& blob,
                     absl::FunctionRef<void(internal::ByteSource)> consume, const Stop& stop) {
  std::uint32_t next = 0;
  std::string object;
  std::size_t offset = 0;
  absl::Status failure;
  const auto read = [&](std::span<char> buffer) {
    std::size_t done = 0;
    while (done < buffer.size() && (offset < object.size() || next < blob.parts())) {
      if (offset == object.size()) {
        failure = internal::Catch([&] {
          CountIfItFails([&] { object = objects_->Get(ObjectOf(blob.name(), next++), stop); });
        });
        OrThrow(failure);
        offset = 0;
      }
      const std::size_t count = object.copy(buffer.data() + done, buffer.size() - done, offset);
      done += count;
      offset += count;
    }
    return done;
  };
  // Report the store's own failure, which the consumer would mistake for damaged data.
  const absl::Status consumed = internal::Catch([&] { consume(read); });
  OrThrow(failure.ok() ? consumed : failure);
}

}  // namespace orrery::server
