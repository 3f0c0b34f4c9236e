#pragma once

#include "orrery/internal/page.h"

namespace orrery::internal {

// Stands for those who hold pointers into a store's pages.
class PageObserver {
 public:
  // Is given a shared page that is being replaced by a copy.
  virtual void OnPageCopied(const Page& old) = 0;
  // Whether someone writes through pointers into pages, which must then stay where they are.
  virtual bool HasWriter() const = 0;

 protected:
  ~PageObserver() = default;
};

}  // namespace orrery::internal
