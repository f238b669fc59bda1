#pragma once
#include "genome/reference.h"
#define mask_code reference_code
