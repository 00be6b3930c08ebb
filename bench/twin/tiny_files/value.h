#pragma once

typedef unsigned long Value;
