#pragma once

#include "orrery/internal/page.h"

namespace orrery::internal {

// Represents the code that holds pointers into a store's pages.
class PageObserver {
 public:
  // Called with a shared page that is being replaced by a copy.
  virtual void OnPageCopied(const Page& old) = 0;
  // Whether someone writes through pointers into pages, which must then stay where they are.
  virtual bool HasWriter() const = 0;

 protected:
  ~PageObserver() = default;
};

}  // namespace orrery::internal
