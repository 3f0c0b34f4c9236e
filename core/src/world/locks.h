#pragma once

#include <vector>

#include "orrery/internal/walk.h"
#include "storage/write/transaction.h"

namespace orrery::internal {

// Knows the iterations that are under way in a world, and what they forbid.
class Locks final : public PageObserver {
 public:
  struct Hold {
    Run* run = nullptr;
    bool writes = false;
    mutable bool pages_moved = false;  // Since it began.
    std::vector<ComponentId> by_id =
        {};  // Whose layout it relies on, though no C++ type may be bound.
    std::vector<ComponentId> frozen = {};  // Read in a way that wouldn't see a write.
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

  // Makes the iterations look up their pages again, and keeps the old one for the callbacks that
  // are running.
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
