// The headers that most files include, to be parsed once.

#ifndef SKETCHD_CMAKE_PRECOMPILED_H_
#define SKETCHD_CMAKE_PRECOMPILED_H_

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <condition_variable>
#include <filesystem>
#include <fstream>
#include <future>
#include <print>
#include <random>
#include <ranges>
#include <thread>

#include "absl/container/btree_map.h"
#include "absl/container/node_hash_map.h"
#include "absl/strings/str_split.h"
#include "core/blocklist/feed_builder.h"
#include "core/sketch/edits.h"
#include "sketchd/v1/admin_service.pb.h"
#include "sketchd/v1/blocklist_service.pb.h"
#include "sketchd/v1/sketch_service.pb.h"

#endif  // SKETCHD_CMAKE_PRECOMPILED_H_
