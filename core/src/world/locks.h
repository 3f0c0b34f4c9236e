#pragma once

#include <vector>

#include "orrery/internal/walk.h"
#include "storage/write/transaction.h"

namespace orrery::internal {

// Tracks the iterations that are in progress in a world, and what they forbid.
class Locks final : public PageObserver {
 public:
  struct Hold {
    Run* run = nullptr;
    bool writes = false;
    mutable bool pages_moved = false;  // A page was copied since the iteration began.
    // Components whose layout the iteration relies on, though no C++ type may be bound to them.
    std::vector<ComponentId> by_id = {};
    // Components that are read in a way that would miss a write.
    std::vector<ComponentId> frozen = {};
  };

  explicit Locks(bool read_only) : read_only_(read_only) {}

  bool locked() const { return !holds_.empty(); }
  bool read_only() const { return read_only_; }
  void set_read_only(bool read_only) { read_only_ = read_only; }

  void Acquire(const Hold& hold) { holds_.push_back(&hold); }
  void Release(const Hold& hold) noexcept;

  // Each fails with kLocked. `action` completes "can't ...".
  void ExpectNotReadOnly() const {
    if (read_only_) RefuseReadOnly();
  }
  void ExpectUnlocked(const char* action) const {
    if (locked()) RefuseLocked(action);
  }

  void ExpectWritable(const ComponentType& type) const;
  void ExpectBindable(const Catalog& catalog, const ComponentType& type) const;
  void ExpectNoWriter(const char* action) const;

  // Makes the iterations look up their pages again, and keeps the old page alive for the callbacks
  // that are running.
  void OnPageCopied(const Page& old) override;
  bool HasWriter() const override;

 private:
  [[noreturn]] static void RefuseReadOnly();
  [[noreturn]] static void RefuseLocked(const char* action);

  std::vector<const Hold*> holds_;
  std::vector<Page> replaced_;
  bool read_only_;
};

}  // namespace orrery::internal
