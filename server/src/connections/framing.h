// How calls and replies are laid out in a stream's messages, which depends on the method.

#pragma once

#include "calls/request.h"
#include "connections/stream.h"
#include "metrics/meters.h"
#include "orrery/internal/encoding.h"

namespace orrery::server {

class Framing {
 public:
  // Null unless orrery.v1.Orrery has a method of that name.
  static const Framing* Of(std::string_view method);

  // If false, the stream is one call, whose messages are bare requests and responses.
  bool is_session() const { return request_ == nullptr; }
  bool has_lanes() const { return meter_ == Meters::kMultiplex; }
  // Its place in Meters::methods.
  int meter() const { return meter_; }

  // Fails if it is malformed, or if memory runs out. Parsed, a message can take a hundred times
  // what it took on the wire.
  void Parse(google::protobuf::io::ZeroCopyInputStream& message, v1::SessionRequest& calls) const;

 private:
  Framing(const google::protobuf::FieldDescriptor* request, int meter)
      : request_(request), meter_(meter) {}

  const google::protobuf::FieldDescriptor* request_;  // In v1::Call.
  int meter_;
};

// One message on its way out. It doesn't copy large responses.
class OutgoingMessage {
 public:
  explicit OutgoingMessage(const Framing& framing) : is_session_(framing.is_session()) {}

  bool empty() const { return replies_ == 0; }
  bool full() const;
  // Outside a session, only its response is added.
  void Add(std::uint64_t tag, const Reply& reply);
  std::vector<SharedBytes> Take();

 private:
  void AddBytes(const SharedBytes& bytes);
  void EndPiece();

  bool is_session_;
  std::size_t replies_ = 0;
  std::size_t bytes_ = 0;
  std::vector<SharedBytes> pieces_;
  internal::Encoder open_piece_;
};

}  // namespace orrery::server
