#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "orrery/internal/failure.h"

namespace orrery::internal {

// A byte range in a script's text.
struct Span {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
};

// A script's text, as something that errors can point into.
class Source {
 public:
  explicit Source(std::string_view text) : text_(text) {}

  std::string_view text() const { return text_; }
  std::string_view Text(Span span) const { return text_.substr(span.begin, span.end - span.begin); }

  // Returns the status with the span's line appended, and carets under the span.
  absl::Status Pointing(Span span, const absl::Status& status) const;

  template <class... Parts>
  [[noreturn, gnu::cold, gnu::noinline]] void Fail(Span span, Reason reason,
                                                   const Parts&... parts) const {
    Throw(Pointing(span, MakeError(reason, Cat(parts...))));
  }

  // Runs `fn`, and makes its error point at the span unless it points somewhere already.
  template <class F>
  decltype(auto) At(Span span, F&& fn) const {
    try {
      return fn();
    } catch (const Error& error) {
      Throw(Pointing(span, error.status()));
    }
  }

 private:
  std::string_view text_;
};

}  // namespace orrery::internal
