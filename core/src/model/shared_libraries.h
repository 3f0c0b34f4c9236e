#pragma once

namespace orrery::internal {

// From now on, dlclose leaves the shared library that has this address in memory. A world keeps
// pointers to the code of whichever library made a type, a page or a plan. It does nothing for null
// or for an address in the program itself.
void KeepLibraryLoaded(const void* address) noexcept;

}  // namespace orrery::internal
