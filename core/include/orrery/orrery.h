// Everything that an embedded world needs. Start reading at world.h.

#pragma once

#include "orrery/batch.h"
#include "orrery/columns.h"
#include "orrery/component.h"
#include "orrery/date.h"
#include "orrery/diff.h"
#include "orrery/error.h"
#include "orrery/filter.h"
#include "orrery/kind.h"
#include "orrery/limits.h"
#include "orrery/morton.h"
#include "orrery/view.h"
#include "orrery/world.h"
