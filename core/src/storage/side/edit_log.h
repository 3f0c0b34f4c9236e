#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory_resource>
#include <type_traits>
#include <vector>

#include "orrery/internal/page.h"

namespace orrery::internal {

// Makes writes to memory, and can undo them, newest first, without allocating. It goes by address,
// so what it wrote must stay in place until it is cleared. A call that throws has written nothing.
class EditLog {
 public:
  // It remembers only while `recording` is true.
  explicit EditLog(const bool& recording) : recording_(recording) {}
  EditLog(const EditLog&) = delete;
  EditLog& operator=(const EditLog&) = delete;
  ~EditLog() { Clear(); }

  std::size_t size() const { return edits_.size(); }

  template <class T>
  void Set(T& place, std::type_identity_t<T> value) {
    static_assert(sizeof(T) <= sizeof(std::uint64_t) && std::is_trivially_copyable_v<T>);
    if (recording_) {
      Edit& edit = edits_.emplace_back(Edit{reinterpret_cast<std::byte*>(&place), sizeof(T)});
      std::memcpy(&edit.bits, &place, sizeof(T));
    }
    place = value;
  }

  // Takes a component's value away, and leaves it moved-from.
  void Vacate(const LayoutPtr& layout, std::byte* value);

  // Moves a value to a place that has been vacated.
  void Move(const Layout& layout, std::byte* to, std::byte* from);

  void Undo() noexcept;
  void Clear() noexcept;

 private:
  struct Edit {
    std::byte* place;
    std::uint8_t size;  // Of `bits`, or 0 if the old value is at `source`.
    bool owns_source = false;
    const Layout* layout = nullptr;
    union {
      std::uint64_t bits = 0;
      std::byte* source;
    };
  };

  const bool& recording_;
  std::vector<Edit> edits_;
  bool uses_arena_ = false;
  std::pmr::monotonic_buffer_resource arena_;
};

}  // namespace orrery::internal
