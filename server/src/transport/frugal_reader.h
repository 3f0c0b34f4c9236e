#pragma once

#include <grpcpp/support/proto_buffer_reader.h>

#include "orrery/internal/failure.h"
#include "orrery/internal/memory.h"

namespace orrery::server {

// Gives a parser a request a little at a time, and stops if memory runs out meanwhile. Parsed, a
// message can take a hundred times what it took on the wire.
class FrugalReader final : public grpc::ProtoBufferReader {
 public:
  explicit FrugalReader(grpc::ByteBuffer& bytes) : ProtoBufferReader(&bytes) {}

  bool Next(const void** data, int* size) override {
    constexpr int kPartBytes = 32 << 10;
    if (ByteCount() >= kPartBytes) {
      // It may be a batch of destroys.
      const internal::UseMemoryReserve reserve;
      shortage_.Update(internal::Catch([] { internal::ExpectRoomFor(kPartBytes); }));
    }
    if (!shortage_.ok() || !ProtoBufferReader::Next(data, size)) return false;
    if (*size > kPartBytes) BackUp(std::exchange(*size, kPartBytes) - kPartBytes);
    return true;
  }

  // OK unless it stopped.
  const absl::Status& shortage() const { return shortage_; }

 private:
  absl::Status shortage_;
};

}  // namespace orrery::server
