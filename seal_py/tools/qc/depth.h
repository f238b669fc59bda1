#pragma once
#include "genome/depth.h"
