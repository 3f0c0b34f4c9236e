#pragma once

#include <vector>

#include "module.h"
#include "orrery/batch.h"

namespace orrery::python {

// A batch whose columns of numbers stay in Python's arrays.
struct LendingBatch : Batch {
  // Copies the borrowed arrays into the batch, which is needed to send it to a server.
  void OwnAll();

  std::vector<py::buffer_info> arrays;
};

}  // namespace orrery::python
