#pragma once

namespace orrery {

class World;

namespace internal {

// From now on a tick that fails is undone, with all that its C++ systems wrote. Each tick then
// copies the pages that it writes. Use it only on a world without listeners, since they would be
// told of writes that are then undone.
void UndoFailedTicks(World& world);

}  // namespace internal
}  // namespace orrery
