#include "model/shared_libraries.h"

#include <dlfcn.h>

namespace orrery::internal {

void KeepLibraryLoaded(const void* address) noexcept {
  Dl_info library;
  if (address == nullptr || dladdr(address, &library) == 0) return;
  // The handle is never closed. If dlopen fails, clear its error, so that the program's own dlerror
  // doesn't report it.
  if (dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) == nullptr) dlerror();
}

}  // namespace orrery::internal
