#pragma once

namespace orrery {

class World;

namespace internal {

// From now on a tick that fails is undone, with all that its C++ systems wrote. Each tick then
// copies the pages that it writes. It is only for a world without listeners, which would have heard
// too much.
void UndoFailedTicks(World& world);

}  // namespace internal
}  // namespace orrery
