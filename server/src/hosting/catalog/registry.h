#pragma once

#include <map>

#include "hosting/catalog/catalog.h"
#include "hosting/hosted_world.h"

namespace orrery::server {

// Finds, makes and drops a server's worlds. It is safe to use from many threads. Where a call takes
// an epoch, 0 matches any epoch. The pool must be stopped before this is destroyed.
class Registry {
 public:
  // Whether the caller may see a world's name.
  using Visible = absl::FunctionRef<bool(const std::string&)>;
  static bool None(const std::string& /*name*/) { return false; }

  // A request to create or drop a world. Changes run one at a time, and `done` is called once the
  // change is durable.
  struct Change {
    Attempt attempt;  // Without its fingerprint.
    WaitLimit wait_limit;
    absl::AnyInvocable<void(const Outcome&)> done;
  };

  Registry(const HostContext& context, const ServedWorlds& served, WorldCatalog& catalog)
      : context_(context),
        served_(served),
        catalog_(catalog),
        changes_(std::make_shared<SerialQueue>(context.pool)) {}

  const HostContext& context() const { return context_; }

  // Fails for a damaged world, with the cause. For a misspelt name it suggests a visible one.
  WorldPtr Find(const std::string& name, std::uint64_t epoch, Visible visible = None) const;
  std::vector<WorldPtr> All() const { return served_.All(); }

  std::map<std::string, absl::Status> damaged() const { return catalog_.Faults(); }
  bool is_durable() const { return catalog_.is_durable(); }

  void Create(const std::string& name, std::uint64_t seed, Change change);
  void Fork(const std::string& from, std::uint64_t epoch, const std::string& to,
            std::optional<std::uint64_t> seed, Change change, Visible visible);
  // It reads the backup before it returns. `checksum` identifies the backup, for recognising a
  // repeat.
  void Restore(const std::string& name, internal::ByteSource backup, std::uint64_t checksum,
               Change change);
  void Drop(const std::string& name, std::uint64_t epoch, Change change, Visible visible);

  // See Server::Host. Call it before there is any client.
  std::unique_ptr<HostedWorld> Host(World& world, const HostOptions& options);

  // Call it now and then. It schedules the removal of what dropped worlds left.
  void SweepSoon();

 private:
  using Make = absl::AnyInvocable<Outcome(const Attempt&, const Stop&)>;

  // Calls `make` in the turn of `changes_`, unless the request is a repeat.
  void Once(Change change, Make make);
  // Needs the turn of `changes_`.
  Outcome Add(const std::string& name, World world, const Attempt& attempt, const Stop& stop,
              const HeldWorld& replaced);

  const HostContext context_;
  const ServedWorlds& served_;
  WorldCatalog& catalog_;
  const std::shared_ptr<SerialQueue> changes_;
};

}  // namespace orrery::server
