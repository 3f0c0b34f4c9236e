#pragma once

namespace orrery::internal {

// Pins the shared library that contains `address`, so that dlclose never unloads it. A world keeps
// pointers to the code of whichever library made a type, a page or a plan. Does nothing for null or
// for an address in the program itself.
void KeepLibraryLoaded(const void* address) noexcept;

}  // namespace orrery::internal
