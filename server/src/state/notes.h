#pragma once

#include <string>
#include <vector>

#include "state/state_machine.h"

namespace orrery::server {

// The part of a state machine that a snapshot of its world lacks. A checkpoint has both. Making one
// is quick, and it doesn't change with the machine.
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

// Takes one of the notes. The first of them also gives the sequence.
void ReadNote(std::string_view note, StateMachine& machine, std::optional<std::uint64_t>& sequence);

// A remembered write, and back.
std::string EncodeRequest(const RequestWindow::Request& request);
RequestWindow::Request DecodeRequest(std::string_view bytes);

}  // namespace orrery::server
