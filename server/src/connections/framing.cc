#include "connections/framing.h"

#include <map>

#include "codec/error.h"
#include "codec/wire.h"
#include "orrery/internal/failure.h"

namespace orrery::server {
namespace {

// Gives a parser a message a little at a time, and stops if memory runs out meanwhile.
class MemoryBoundInput final : public google::protobuf::io::ZeroCopyInputStream {
 public:
  explicit MemoryBoundInput(ZeroCopyInputStream& input) : input_(input) {}

  bool Next(const void** data, int* size) override {
    constexpr int kPartBytes = 32 << 10;
    if (ByteCount() >= kPartBytes) {
      // Allow the reserve, since the message may be a batch of destroys, which frees memory.
      const internal::UseMemoryReserve reserve;
      shortage_.Update(internal::Catch([] { internal::ExpectRoomFor(kPartBytes); }));
    }
    if (!shortage_.ok() || !input_.Next(data, size)) return false;
    if (*size > kPartBytes) BackUp(std::exchange(*size, kPartBytes) - kPartBytes);
    return true;
  }
  void BackUp(int count) override { input_.BackUp(count); }
  bool Skip(int count) override { return input_.Skip(count); }
  std::int64_t ByteCount() const override { return input_.ByteCount(); }

  // OK unless it stopped.
  const absl::Status& shortage() const { return shortage_; }

 private:
  ZeroCopyInputStream& input_;
  absl::Status shortage_;
};

}  // namespace

const Framing* Framing::Of(std::string_view method) {
  static const auto* const by_name = [] {
    const google::protobuf::Descriptor& call = *v1::Call::descriptor();
    const google::protobuf::ServiceDescriptor& service = *call.file()->service(0);
    auto* all = new std::map<std::string, Framing, std::less<>>{
        {"Session", {nullptr, Meters::kSession}}, {"Multiplex", {nullptr, Meters::kMultiplex}}};
    for (int m = 0; m < service.method_count(); ++m) {
      for (int f = 0; f < call.field_count(); ++f) {
        if (call.field(f)->message_type() == service.method(m)->input_type())
          all->emplace(service.method(m)->name(), Framing(call.field(f), call.field(f)->number()));
      }
    }
    return all;
  }();
  const auto found = by_name->find(method);
  return found == by_name->end() ? nullptr : &found->second;
}

void Framing::Parse(google::protobuf::io::ZeroCopyInputStream& message,
                    v1::SessionRequest& calls) const {
  google::protobuf::Message& parsed =
      is_session() ? calls
                   : *v1::Call::GetReflection()->MutableMessage(calls.add_calls(), request_);
  MemoryBoundInput input(message);
  const bool valid = parsed.ParseFromZeroCopyStream(&input);
  OrThrow(input.shortage());
  if (valid) return;
  internal::Fail(Reason::kInvalidRequest, "the request is not a valid ", parsed.GetTypeName(),
                 ": it is damaged, nests too deeply, or has a string that is not UTF-8");
}

bool OutgoingMessage::full() const {
  return is_session_ ? bytes_ >= internal::kChunkBytes / 4 : !empty();
}

void OutgoingMessage::Add(std::uint64_t tag, const Reply& reply) {
  if (!is_session_ && reply.response == nullptr) return;
  ++replies_;
  if (is_session_) {
    internal::Encoder head;
    codec::PutNumberField(v1::Reply::kLastFieldNumber, reply.ends > 0, head);
    codec::PutNumberField(v1::Reply::kTagFieldNumber, tag, head);
    if (!reply.error.ok()) {
      v1::Error error;
      codec::Encode(reply.error, error);
      codec::PutBytesField(v1::Reply::kErrorFieldNumber, error.SerializeAsString(), head);
    }
    if (reply.routing != nullptr) head.bytes += *reply.routing;
    const std::size_t response_bytes = reply.response == nullptr ? 0 : reply.response->size();
    if (reply.response != nullptr) codec::PutFieldHead(reply.field, response_bytes, head);
    codec::PutFieldHead(v1::SessionResponse::kRepliesFieldNumber,
                        head.bytes.size() + response_bytes, open_piece_);
    open_piece_.bytes += head.bytes;
    bytes_ += head.bytes.size();
  }
  if (reply.response != nullptr) AddBytes(reply.response);
}

void OutgoingMessage::AddBytes(const SharedBytes& bytes) {
  constexpr std::size_t kWorthSharing = 2048;
  bytes_ += bytes->size();
  if (bytes->size() < kWorthSharing) {
    open_piece_.bytes += *bytes;
    return;
  }
  EndPiece();
  pieces_.push_back(bytes);
}

void OutgoingMessage::EndPiece() {
  if (!open_piece_.bytes.empty())
    pieces_.push_back(std::make_shared<const std::string>(std::exchange(open_piece_.bytes, {})));
}

std::vector<SharedBytes> OutgoingMessage::Take() {
  EndPiece();
  return std::move(pieces_);
}

}  // namespace orrery::server
