#pragma once

// A world, random writes to it, and queries of every shape, for the seeded tests of watches.

#include <random>
#include <string>
#include <vector>

#include "orrery/orrery.h"

namespace orrery::test {

// Its largest archetype has several pages.
extern const char* const kChurnWorld;

// A script that writes. Now and then it fails.
std::string RandomWrite(std::mt19937& random);

// Each has `id` if its rows are entities, so that a watch gives the columns that a SELECT does.
const std::vector<std::string>& ChurnQueries();

// The same for two results that are equal, in any order unless the query gives one.
std::string Canonical(const std::string& query, const Table& rows);

}  // namespace orrery::test
