// SLEEF's scalar functions, whose results have the same bits on every machine.

#pragma once

extern "C" {
double Sleef_cinz_expd1_u10purec(double);    // NOLINT(readability-identifier-naming)
double Sleef_cinz_logd1_u10purec(double);    // NOLINT(readability-identifier-naming)
double Sleef_cinz_log1pd1_u10purec(double);  // NOLINT(readability-identifier-naming)
}
