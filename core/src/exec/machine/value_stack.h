#pragma once

#include <cstddef>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "eval/register.h"
#include "orrery/internal/interrupt.h"
#include "orrery/internal/memory.h"

namespace orrery::internal::vm {

// Rows that a program has listed, and the saved registers of suspended calls. It owns their text.
class ValueStack {
 public:
  std::size_t size() const { return size_; }
  Register& operator[](std::size_t at) { return values_[at]; }
  std::span<Register> From(std::size_t mark) {
    return std::span(values_).subspan(mark, size_ - mark);
  }

  // The caller must set the new values.
  Register* Extend(std::size_t count) {
    if (size_ + count > values_.size()) Grow(size_ + count);
    return values_.data() + std::exchange(size_, size_ + count);
  }

  void Push(const Register& value, Lane lane) {
    Extend(1)->Copy(value);
    if (IsText(lane) && !value.null) SetText(size_ - 1, value.As<std::string_view>());
  }
  void SetText(std::size_t at, std::string_view text) {
    Spend(text.size());
    text_bytes_ += text.size() + sizeof(Text);
    Account();
    values_[at].Set(&texts_.emplace_back(Text{std::string(text), at}).text);
  }

  // Drops the end of a list whose values have been reordered. Keeps all the list's text until the
  // list is truncated, since any remaining value may point to it.
  void Shorten(std::size_t size) {
    size_ = size;
    for (auto text = texts_.rbegin(); text != texts_.rend() && text->at >= size; ++text)
      text->at = size - 1;
  }

  // `mark` must be a boundary between lists.
  void Truncate(std::size_t mark) {
    size_ = mark;
    for (; !texts_.empty() && texts_.back().at >= mark; texts_.pop_back())
      text_bytes_ -= texts_.back().text.size() + sizeof(Text);
  }

  std::size_t bytes() const { return values_.size() * sizeof(Register) + text_bytes_; }
  // Call this at the end of a run.
  void ReleaseCharge() { memory_ = {}; }

 private:
  struct Text {
    std::string text;
    std::size_t at;
  };

  [[gnu::noinline]] void Grow(std::size_t least) {
    const std::size_t size = std::max(least, 2 * values_.size());
    Account((size - values_.size()) * sizeof(Register));
    values_.resize(size);
  }
  void Account(std::size_t more = 0) {
    constexpr std::size_t kStep = 1 << 20;
    memory_.RaiseTo((bytes() + more) / kStep * kStep);
  }

  std::vector<Register> values_;
  std::size_t size_ = 0;
  std::deque<Text> texts_;
  std::size_t text_bytes_ = 0;
  MemoryCharge memory_;
};

}  // namespace orrery::internal::vm
