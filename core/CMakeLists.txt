sketchd_library(core
  SOURCES
    base/checksum.cc
    base/codec.cc
    base/large_array.cc
    base/portable_math.cc
    base/text.cc
    base/words.cc
    sketch/any_sketch.cc
    sketch/bloom_filter.cc
    sketch/bloom_probe.cc
    sketch/bloom_sizing.cc
    sketch/centroids.cc
    sketch/common.cc
    sketch/count_min.cc
    sketch/cuckoo_filter.cc
    sketch/cuckoo_stage.cc
    sketch/exaloglog.cc
    sketch/filter.cc
    sketch/hash.cc
    sketch/hyperloglog.cc
    sketch/lsh_index.cc
    sketch/min_hash.cc
    sketch/signature.cc
    sketch/sketch_spec.cc
    sketch/t_digest.cc
    sketch/top_k.cc
    sketch/window_spec.cc
  PUBLIC absl::btree absl::flat_hash_map absl::status absl::statusor Boost::headers fmt::fmt
  PRIVATE absl::strings absl::time hwy::hwy ICU::uc PkgConfig::xxhash)
target_compile_options(sketchd_core PRIVATE $<$<CONFIG:Release>:-O3>)
