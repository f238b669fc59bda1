/* HaplotypeCaller's settings of the engine. */
#pragma once
#include "confidence.h"

/* Without its hooks. */
model germline_model(base_weight weights[2][256]);
