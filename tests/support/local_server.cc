#include "support/local_server.h"

#include "codec/error.h"
#include "connection/connection.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "google/protobuf/text_format.h"

namespace orrery::test {
namespace {

using internal::MutexLock;
using internal::StreamEvent;
using server::Clock;

template <class Message>
Message FromText(const std::string& text) {
  Message message;
  if (!google::protobuf::TextFormat::ParseFromString(text, &message))
    throw std::invalid_argument("not a message: " + text);
  return message;
}

class EventQueue {
 public:
  void Push(StreamEvent event) {
    const MutexLock lock(mutex_);
    if (open_) events_.push_back(std::move(event));
    pushed_.NotifyOne();
  }

  std::optional<StreamEvent> Pop(Clock::time_point until) {
    const MutexLock lock(mutex_);
    while (events_.empty()) {
      if (!pushed_.Wait(mutex_, until)) return std::nullopt;
    }
    StreamEvent event = std::move(events_.front());
    events_.pop_front();
    return event;
  }

  // Events hold their streams, which hold this.
  void Close() {
    const MutexLock lock(mutex_);
    open_ = false;
    events_.clear();
  }

 private:
  internal::Mutex mutex_;
  internal::Condition pushed_;
  std::deque<StreamEvent> events_ ABSL_GUARDED_BY(mutex_);
  bool open_ ABSL_GUARDED_BY(mutex_) = true;
};

}  // namespace

// Both ends of one stream.
class LocalServer::Pipe final : public server::Stream,
                                public internal::Stream,
                                public std::enable_shared_from_this<Pipe> {
 public:
  Pipe(server::Pool& pool, std::shared_ptr<EventQueue> events)
      : pool_(pool), events_(std::move(events)) {}

  void Attach(std::shared_ptr<server::StreamHandler> handler) {
    const MutexLock lock(mutex_);
    handler_ = std::move(handler);
    events_->Push({StreamEvent::Kind::kWritable, shared_from_this()});
  }

  void Write(std::string message) override {
    const MutexLock lock(mutex_);
    written_ = std::move(message);
    Deliver();
  }

  void Receive() override {
    const MutexLock lock(mutex_);
    wanted_ = true;
    Deliver();
  }

  void Send(std::vector<server::SharedBytes> pieces) override {
    std::string bytes;
    for (const server::SharedBytes& piece : pieces) bytes += *piece;
    StreamEvent event{StreamEvent::Kind::kRead, shared_from_this()};
    if (!event.message.ParseFromString(bytes)) std::abort();
    const MutexLock lock(mutex_);
    if (handler_ == nullptr) return;
    events_->Push(std::move(event));
    pool_.Post(server::Pool::Kind::kCall, [handler = handler_] { handler->OnSent(); });
  }

  void Finish(const absl::Status& status) override {
    const MutexLock lock(mutex_);
    if (handler_ == nullptr) return;
    events_->Push({.kind = StreamEvent::Kind::kEnded, .stream = shared_from_this(), .end = status});
    pool_.Post(server::Pool::Kind::kCall, [handler = std::move(handler_)] { handler->OnClosed(); });
  }

  void Abort() override { Finish(internal::MakeError(Reason::kUnavailable, "the stream was cut")); }
  void Cancel() override { Abort(); }
  void DistrustConnection() override { distrusted_ = true; }
  bool is_distrusted() const override { return distrusted_; }

 private:
  void Deliver() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (handler_ == nullptr || !wanted_ || !written_.has_value()) return;
    wanted_ = false;
    pool_.Post(server::Pool::Kind::kCall,
               [handler = handler_, bytes = *std::exchange(written_, std::nullopt)] {
                 google::protobuf::io::ArrayInputStream input(bytes.data(), std::ssize(bytes));
                 handler->OnMessage(input, bytes.size());
               });
    events_->Push({StreamEvent::Kind::kWritable, shared_from_this()});
  }

  server::Pool& pool_;
  const std::shared_ptr<EventQueue> events_;
  std::atomic<bool> distrusted_ = false;

  internal::Mutex mutex_;
  std::shared_ptr<server::StreamHandler> handler_ ABSL_GUARDED_BY(mutex_);  // Until it has ended.
  std::optional<std::string> written_ ABSL_GUARDED_BY(mutex_);
  bool wanted_ ABSL_GUARDED_BY(mutex_) = false;
};

class LocalServer::PipeChannel final : public internal::Channel {
 public:
  PipeChannel(LocalServer& server, const server::Framing& framing, const std::string& token)
      : server_(server),
        framing_(framing),
        authorization_(token.empty() ? "" : "Bearer " + token) {}
  ~PipeChannel() override { events_->Close(); }

  std::shared_ptr<internal::Stream> NewStream() override {
    const auto pipe = std::make_shared<Pipe>(server_.pool_, events_);
    const auto connection =
        std::make_shared<server::Connection>(pipe, framing_, server_.registry_->context());
    pipe->Attach(connection);
    connection->Open({authorization_}, server_.admission_, &*server_.backend_);
    const MutexLock lock(server_.mutex_);
    std::erase_if(server_.pipes_, [](const std::weak_ptr<Pipe>& old) { return old.expired(); });
    server_.pipes_.push_back(pipe);
    return pipe;
  }

  std::shared_ptr<internal::Stream> NewStreamTo(const v1::Owner& /*owner*/,
                                                bool /*with_token*/) override {
    return NewStream();
  }
  std::size_t address_count() const override { return 1; }
  std::optional<StreamEvent> Poll(Clock::time_point until) override { return events_->Pop(until); }
  absl::Status CheckHealth(Health /*wanted*/, const Stop& /*stop*/) override {
    return absl::OkStatus();
  }

 private:
  LocalServer& server_;
  const server::Framing& framing_;
  const std::string authorization_;
  const std::shared_ptr<EventQueue> events_ = std::make_shared<EventQueue>();
};

LocalServer::LocalServer(ServerOptions options, server::FileSystem& files)
    : options_(std::move(options)) {
  const server::HostContext context{options_, pool_, meters_};
  registry_.emplace(context, served_, catalog_.emplace(context, served_, files, Stop()));
  backend_.emplace(server::Backend{*registry_});
}

LocalServer::~LocalServer() {
  CutStreams();
  maintenance_.reset();
  for (const server::WorldPtr& served : registry_->All()) served->ticker().Suspend();
  pool_.Stop();
}

View LocalServer::ViewOf(const std::string& name) {
  return Read([](const World& live) { return OrThrow(live.View()); }, name);
}

Client LocalServer::Connect(const ClientOptions& options) {
  return internal::Connection::MakeClient(std::make_shared<internal::Connection>(
      "this process", options, NewChannel("Multiplex", options.token)));
}

std::unique_ptr<internal::Channel> LocalServer::NewChannel(const std::string& method,
                                                           const std::string& token) {
  return std::make_unique<PipeChannel>(*this, *server::Framing::Of(method), token);
}

void LocalServer::CutStreams() {
  const MutexLock lock(mutex_);
  for (const std::weak_ptr<Pipe>& weak : pipes_) {
    if (const std::shared_ptr<Pipe> pipe = weak.lock()) pipe->Abort();
  }
}

absl::StatusOr<v1::Reply> LocalServer::Call(const v1::Call& call) {
  RawStream stream(*this, "Session");
  v1::SessionRequest message;
  *message.add_calls() = call;
  stream.Send(message);
  for (v1::Reply answer;;) {
    absl::StatusOr<v1::Reply> reply = stream.Receive();
    if (!reply.ok()) return reply;
    if (reply->has_error()) return StatusOf(*reply);
    if (reply->response_case() != v1::Reply::RESPONSE_NOT_SET) answer = *reply;
    if (reply->last()) return answer;
  }
}

absl::StatusOr<v1::Reply> LocalServer::Call(const std::string& text) {
  return Call(FromText<v1::Call>(text));
}

RawStream::RawStream(LocalServer& server, const std::string& method, const std::string& token)
    : channel_(server.NewChannel(method, token)), stream_(channel_->NewStream()) {}

void RawStream::Send(const v1::SessionRequest& message) {
  while (!writable_ && end_.ok()) TakeEvent(Clock::time_point::max());
  if (std::exchange(writable_, false)) stream_->Write(message.SerializeAsString());
}

void RawStream::Send(const std::string& message) { Send(FromText<v1::SessionRequest>(message)); }

absl::StatusOr<v1::Reply> RawStream::Receive(Clock::duration patience) {
  for (const Clock::time_point until = Clock::now() + patience; replies_.empty();) {
    if (!end_.ok()) return end_;
    if (!TakeEvent(until)) return internal::MakeError(Reason::kDeadlineExceeded, "nothing came");
  }
  v1::Reply reply = std::move(replies_.front());
  replies_.pop_front();
  return reply;
}

bool RawStream::TakeEvent(Clock::time_point until) {
  const std::optional<StreamEvent> event = channel_->Poll(until);
  if (!event.has_value()) return false;
  writable_ |= event->kind == StreamEvent::Kind::kWritable;
  end_.Update(event->end);
  replies_.insert(replies_.end(), event->message.replies().begin(), event->message.replies().end());
  return true;
}

absl::Status StatusOf(const v1::Reply& reply) {
  return reply.has_error() ? codec::Decode(reply.error()) : absl::OkStatus();
}

}  // namespace orrery::test
