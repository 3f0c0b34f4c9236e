#pragma once

#include "durable/data_directory.h"
#include "hosting/catalog/catalog.h"

namespace orrery::server {

// The worlds of a standalone server: those of its data directory, or in memory.
class LocalCatalog final : public WorldCatalog {
 public:
  // Recovers the worlds of the data directory, or fails. Without one, or in a new one, it starts
  // with kFirstWorld. If the recovery is stopped, the next one starts over.
  LocalCatalog(const HostContext& context, ServedWorlds& served, FileSystem& files,
               const Stop& stop);

  bool is_durable() const override { return directory_.has_value(); }
  std::vector<std::string> Names() const override;
  std::map<std::string, absl::Status> Faults() const override { return damaged_; }
  absl::Status WhyNotServed(const std::string& name) const override;
  void ExpectVacant(const std::string& name) const override;

  OutcomePtr Recall(const Attempt& attempt, const Stop& /*stop*/) override {
    return window_.Recall(attempt);
  }
  void Remember(Request request) override { window_.Remember(std::move(request)); }
  void Add(const std::string& name, StateMachine machine, const Request& request, const Stop& stop,
           const HeldWorld& replaced) override;
  void Drop(const HeldWorld& held, const Request& request, const Stop& stop) override;
  // The files of a damaged world are kept for a salvage.
  OutcomePtr DropUnserved(const std::string& /*name*/, std::uint64_t /*epoch*/,
                          const Attempt& /*attempt*/, const Stop& /*stop*/) override {
    return nullptr;
  }
  void Sweep() override;

 private:
  void Upgrade();
  void Recover(const std::string& name, const Stop& stop);
  void Remove(const HeldWorld& held, const Request& request);

  const HostContext context_;
  ServedWorlds& served_;
  std::optional<DataDirectory> directory_;
  std::map<std::string, absl::Status> damaged_;  // Constant after construction.
  RequestWindow window_;
};

}  // namespace orrery::server
