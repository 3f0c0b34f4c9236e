#pragma once

#include <string>
#include <vector>

#include "state/state_machine.h"

namespace orrery::server {

// The part of a state machine that a snapshot of its world lacks. A checkpoint has both. The notes
// are a quick copy, so later changes to the machine don't affect them.
class CheckpointNotes {
 public:
  // `sequence` is that of the last record that the machine includes.
  CheckpointNotes(const StateMachine& machine, std::uint64_t sequence);

  std::vector<std::string> Encode() const;

 private:
  std::uint64_t sequence_;
  Settings settings_;
  Horizon requests_horizon_;
  std::vector<RequestWindow::RequestPtr> requests_;
  Horizon writers_horizon_;
  std::list<SequenceWindow::Writer> writers_;
  std::set<std::string> present_;
};

// Loads one encoded note into `machine`. The first note also sets `sequence`.
void ReadNote(std::string_view note, StateMachine& machine, std::optional<std::uint64_t>& sequence);

// Encode and decode a remembered write.
std::string EncodeRequest(const RequestWindow::Request& request);
RequestWindow::Request DecodeRequest(std::string_view bytes);

}  // namespace orrery::server
