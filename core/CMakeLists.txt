sketchd_library(core
  SOURCES
    base/checksum.cc
    base/codec.cc
    base/large_array.cc
    base/portable_math.cc
    base/text.cc
    sketch/any_sketch.cc
    sketch/bloom_filter.cc
    sketch/bloom_probe.cc
    sketch/bloom_sizing.cc
    sketch/centroids.cc
    sketch/common.cc
    sketch/count_min.cc
    sketch/exaloglog.cc
    sketch/hash.cc
    sketch/hyperloglog.cc
    sketch/t_digest.cc
    sketch/top_k.cc
  PUBLIC absl::flat_hash_map absl::status absl::statusor Boost::headers fmt::fmt
  PRIVATE absl::strings hwy::hwy ICU::uc PkgConfig::xxhash)
target_compile_options(sketchd_core PRIVATE $<$<CONFIG:Release>:-O3>)
