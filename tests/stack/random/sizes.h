// The sizes of a random kernel's memory, in words.
#pragma once

// `in` has INPUTS words, each work-item has OUTPUTS of its own, and all of them share TOTALS.
enum { INPUTS = 64, OUTPUTS = 4, TOTALS = 4, MAX_GROUP = 32 };
