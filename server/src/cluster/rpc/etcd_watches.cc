#include "cluster/rpc/etcd_watches.h"

namespace orrery::server {

std::int64_t EtcdWatches::Begin(const KeyRange& keys, std::int64_t after_revision,
                                Deletions deletions, Listener listener) {
  const MutexLock lock(mutex_);
  if (stream_ == nullptr) {
    stream_ = etcd_.Open("Watch/Watch",
                         {.on_message = [this](const std::string& message) { OnMessage(message); },
                          .on_end = [this](const absl::Status& /*why*/) { OnEnd(); }});
  }
  etcd::WatchRequest request;
  etcd::WatchRequest::Create& create = *request.mutable_create();
  create.set_key(keys.begin);
  create.set_range_end(keys.end);
  create.set_start_revision(after_revision + 1);
  create.set_watch_id(++last_id_);
  if (deletions == Deletions::kLeftOut) create.add_filters(etcd::WatchRequest::Create::NODELETE);
  listeners_.emplace(last_id_, std::move(listener));
  stream_->Write(request.SerializeAsString());
  return last_id_;
}

void EtcdWatches::Cancel(std::int64_t id) {
  const MutexLock lock(mutex_);
  if (listeners_.erase(id) == 0) return;
  etcd::WatchRequest request;
  request.mutable_cancel()->set_watch_id(id);
  stream_->Write(request.SerializeAsString());
}

void EtcdWatches::OnMessage(const std::string& message) {
  etcd::WatchResponse response;
  Listener listener;
  const bool is_valid = response.ParseFromString(message);
  {
    const MutexLock lock(mutex_);
    // etcd doesn't say which watch it has refused to begin.
    if (!is_valid || (response.canceled() && response.watch_id() <= 0)) return stream_->Cancel();
    const auto found = listeners_.find(response.watch_id());
    if (found == listeners_.end()) return;
    listener = found->second;
  }
  if (response.canceled()) {
    Cancel(response.watch_id());
    listener(nullptr);
  } else if (!response.events().empty()) {
    listener(&response);
  }
}

void EtcdWatches::OnEnd() {
  std::map<std::int64_t, Listener> ended;
  {
    const MutexLock lock(mutex_);
    stream_ = nullptr;
    ended.swap(listeners_);
  }
  for (const auto& [id, listener] : ended) listener(nullptr);
}

}  // namespace orrery::server
