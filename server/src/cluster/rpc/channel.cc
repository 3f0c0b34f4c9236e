#include "cluster/rpc/channel.h"

#include <grpc/grpc.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>

#include <set>

#include "codec/error.h"
#include "orrery/internal/failure.h"
#include "scheduling/pool.h"

namespace orrery::server {
namespace {

grpc::ByteBuffer BufferOf(std::string bytes) {
  auto* owner = new std::string(std::move(bytes));
  const grpc::Slice slice(
      owner->data(), owner->size(), [](void* owned) { delete static_cast<std::string*>(owned); },
      owner);
  return {&slice, 1};
}

std::string BytesIn(const grpc::ByteBuffer& buffer) {
  std::vector<grpc::Slice> slices;
  std::string bytes;
  bytes.reserve(buffer.Length());
  if (!buffer.Dump(&slices).ok()) return bytes;
  for (const grpc::Slice& slice : slices)
    bytes.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
  return bytes;
}

absl::Status StatusOf(const grpc::Status& status, const grpc::ClientContext& context) {
  if (status.ok()) return absl::OkStatus();
  v1::Error error;
  error.set_code(status.error_code());
  error.set_message(status.error_message());
  const auto& trailers = context.GetServerTrailingMetadata();
  if (const auto reason = trailers.find(codec::kReasonTrailer); reason != trailers.end())
    error.set_reason(reason->second.data(), reason->second.size());
  return codec::Decode(error);
}

grpc::ChannelArguments ChannelArguments() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // Despite its name, this is how long one attempt to connect may take.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 3'000);
  // etcd hangs up on pings that come within 5 s of each other.
  for (const char* time :
       {GRPC_ARG_KEEPALIVE_TIME_MS, GRPC_ARG_KEEPALIVE_TIMEOUT_MS, "grpc.http2.ping_timeout_ms"})
    arguments.SetInt(time, 10'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  return arguments;
}

}  // namespace

struct StreamPoller::Parts {
  grpc::CompletionQueue queue;
  std::thread thread;
  Mutex mutex;
  Condition emptied;
  bool ending ABSL_GUARDED_BY(mutex) = false;
  std::set<std::shared_ptr<Stream>> open
      ABSL_GUARDED_BY(mutex);  // Streams with a pending gRPC operation.
};

class StreamPoller::Stream final : public MessageStream,
                                   public std::enable_shared_from_this<Stream> {
 public:
  // Its address is the tag.
  struct Operation {
    Stream* stream;
    void (Stream::*done)(bool ok);
  };

  Stream(std::shared_ptr<Parts> poller, Listener listener)
      : poller_(std::move(poller)), listener_(std::move(listener)) {}

  void Start(const std::shared_ptr<grpc::Channel>& channel, const std::string& method,
             const Headers& headers) {
    for (const auto& [name, value] : headers) context_.AddMetadata(name, value);
    const MutexLock lock(poller_->mutex);
    if (poller_->ending) {
      listener_ = {};
      return;
    }
    poller_->open.insert(shared_from_this());
    call_ = grpc::GenericStub(channel).PrepareCall(&context_, method, &poller_->queue);
    call_->StartCall(&start_);
  }

  void Write(std::string message) override {
    const MutexLock lock(mutex_);
    if (ending_) return;
    unsent_.push_back(std::move(message));
    if (!writing_) WriteNext();
  }

  void Cancel() override { context_.TryCancel(); }

 private:
  void WriteNext() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    writing_ = !ending_ && !unsent_.empty();
    if (!writing_) return;
    call_->Write(BufferOf(std::move(unsent_.front())), &write_);
    unsent_.pop_front();
  }

  void OnStarted(bool ok) {
    if (ok) listener_.on_connected();
    ok ? call_->Read(&received_, &read_) : OnRead(false);
    OnWritten(ok);
  }

  void OnWritten(bool ok) {
    const MutexLock lock(mutex_);
    ending_ |= !ok;
    WriteNext();
    FinishIfQuiet();
  }

  void OnRead(bool ok) {
    if (ok) {
      listener_.on_message(BytesIn(received_));
      return call_->Read(&received_, &read_);
    }
    const MutexLock lock(mutex_);
    ending_ = read_all_ = true;
    FinishIfQuiet();
  }

  void FinishIfQuiet() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (read_all_ && !writing_) call_->Finish(&status_, &finish_);
  }

  void OnFinished(bool /*ok*/) {
    const std::shared_ptr<Stream> self = shared_from_this();
    std::exchange(listener_, {}).on_end(StatusOf(status_, context_));
    const MutexLock lock(poller_->mutex);
    poller_->open.erase(self);
    poller_->emptied.NotifyAll();
  }

  const std::shared_ptr<Parts> poller_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> call_;
  Operation start_{this, &Stream::OnStarted};
  Operation write_{this, &Stream::OnWritten};
  Operation read_{this, &Stream::OnRead};
  Operation finish_{this, &Stream::OnFinished};
  // Only the poller's thread uses these.
  Listener listener_;
  grpc::ByteBuffer received_;
  grpc::Status status_;

  Mutex mutex_;
  std::deque<std::string> unsent_ ABSL_GUARDED_BY(mutex_);
  bool writing_ ABSL_GUARDED_BY(mutex_) = true;  // The start counts as a write.
  bool ending_ ABSL_GUARDED_BY(mutex_) = false;
  bool read_all_ ABSL_GUARDED_BY(mutex_) = false;
};

StreamPoller::StreamPoller() {
  // Never undone, since shutting gRPC down can wait 10 s for one of its pollers.
  grpc_init();
  parts_ = std::make_shared<Parts>();
  parts_->thread = std::thread([&queue = parts_->queue] {
    void* tag = nullptr;
    for (bool ok = false; queue.Next(&tag, &ok);) {
      const auto& operation = *static_cast<Stream::Operation*>(tag);
      (operation.stream->*operation.done)(ok);
    }
  });
}

void StreamPoller::End() {
  {
    const MutexLock lock(parts_->mutex);
    if (std::exchange(parts_->ending, true)) return;
    for (const std::shared_ptr<Stream>& stream : parts_->open) stream->Cancel();
    while (!parts_->open.empty()) parts_->emptied.Wait(parts_->mutex);
  }
  parts_->queue.Shutdown();
  parts_->thread.join();
}

struct Channel::Parts {
  // A channel that has failed is replaced, since it would wait a long time before resolving the
  // name again.
  std::shared_ptr<grpc::Channel> Current(const std::string& address) {
    constexpr auto kBetweenLookUps = std::chrono::milliseconds(100);
    const MutexLock lock(mutex);
    if (channel == nullptr || (channel->GetState(false) == GRPC_CHANNEL_TRANSIENT_FAILURE &&
                               Clock::now() - opened > kBetweenLookUps)) {
      channel = grpc::CreateCustomChannel(address, credentials, ChannelArguments());
      opened = Clock::now();
    }
    return channel;
  }

  const std::shared_ptr<grpc::ChannelCredentials> credentials;
  Mutex mutex = {};
  std::shared_ptr<grpc::Channel> channel ABSL_GUARDED_BY(mutex) = nullptr;
  Clock::time_point opened ABSL_GUARDED_BY(mutex) = {};
  std::vector<std::weak_ptr<MessageStream>> streams ABSL_GUARDED_BY(mutex) = {};
};

Channel::Channel(std::string address, const std::optional<TlsIdentity>& tls, StreamPoller& poller)
    : address_(std::move(address)),
      poller_(poller),
      parts_(new Parts{tls.has_value()
                           ? grpc::SslCredentials({tls->roots, tls->key, tls->certificates})
                           : grpc::InsecureChannelCredentials()}) {}

Channel::~Channel() = default;

absl::StatusOr<std::string> Channel::Call(const std::string& method, const Headers& headers,
                                          const std::string& request, const Stop& stop) {
  constexpr auto kBetweenQuestions = std::chrono::milliseconds(50);
  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  for (const auto& [name, value] : headers) context.AddMetadata(name, value);
  context.set_deadline(std::chrono::system_clock::now() + (*stop.deadline - Clock::now()));
  grpc::ByteBuffer response;
  grpc::Status status;
  const auto call = grpc::GenericStub(parts_->Current(address_))
                        .PrepareUnaryCall(&context, method, BufferOf(request), &queue);
  call->StartCall();
  call->Finish(&response, &status, &status);
  void* tag = nullptr;
  bool ok = false;
  while (queue.AsyncNext(&tag, &ok, std::chrono::system_clock::now() + kBetweenQuestions) ==
         grpc::CompletionQueue::TIMEOUT) {
    if (stop.cancelled && internal::Catch(stop.cancelled).value_or(true)) context.TryCancel();
  }
  queue.Shutdown();
  while (queue.Next(&tag, &ok)) continue;
  if (!status.ok()) return StatusOf(status, context);
  if (!response.Valid()) return absl::UnavailableError("the answer has no message");
  return BytesIn(response);
}

std::shared_ptr<MessageStream> Channel::Open(const std::string& method, const Headers& headers,
                                             MessageStream::Listener listener) {
  const auto stream = std::make_shared<StreamPoller::Stream>(poller_.parts_, std::move(listener));
  stream->Start(parts_->Current(address_), method, headers);
  const MutexLock lock(parts_->mutex);
  auto& streams = parts_->streams;
  if (streams.size() == streams.capacity())
    std::erase_if(streams, [](const auto& old) { return old.expired(); });
  streams.push_back(stream);
  return stream;
}

void Channel::Reset() {
  const MutexLock lock(parts_->mutex);
  parts_->channel = nullptr;
  for (const std::weak_ptr<MessageStream>& weak : std::exchange(parts_->streams, {})) {
    if (const std::shared_ptr<MessageStream> stream = weak.lock()) stream->Cancel();
  }
}

}  // namespace orrery::server
