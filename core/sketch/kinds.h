// The list of kinds, and the types derived from it.

#ifndef SKETCHD_CORE_SKETCH_KINDS_H_
#define SKETCHD_CORE_SKETCH_KINDS_H_

#include <boost/mp11/algorithm.hpp>
#include <type_traits>
#include <variant>

#include "core/blocklist/blocklist.h"
#include "core/sketch/bloom_filter.h"
#include "core/sketch/concepts.h"
#include "core/sketch/count_min.h"
#include "core/sketch/cuckoo_filter.h"
#include "core/sketch/histogram.h"
#include "core/sketch/hyperloglog.h"
#include "core/sketch/lsh_index.h"
#include "core/sketch/min_hash.h"
#include "core/sketch/t_digest.h"
#include "core/sketch/top_k.h"

namespace sketchd {

// A kind's place in this list is its number on disk: only ever append.
using Kinds =
    boost::mp11::mp_list<BloomFilter, CountMin, HyperLogLog, TopK, TDigest,
                         CuckooFilter, MinHash, LshIndex, Blocklist, Histogram>;

template <class S>
using IsMergeable = std::bool_constant<Mergeable<S>>;
using MergeableKinds = boost::mp11::mp_copy_if<Kinds, IsMergeable>;

inline constexpr size_t kKindCount = boost::mp11::mp_size<Kinds>::value;

template <Stored S>
inline constexpr size_t kKindIndex = boost::mp11::mp_find<Kinds, S>::value;

// A variant of F<kind> for every kind. Kinds may share a type, so reach the
// alternatives by kKindIndex.
template <template <class> class F>
using PerKind =
    boost::mp11::mp_rename<boost::mp11::mp_transform<F, Kinds>, std::variant>;

template <class S>
using SpecOf = typename S::Spec;
template <class S>
using InputOf = typename S::Input;
template <class S>
using ReceiptOf = typename S::Receipt;

using AnySpec = PerKind<SpecOf>;
using AnyInput = PerKind<InputOf>;
using AnyReceipt = PerKind<ReceiptOf>;

// A PerKind with the value for kind S.
template <class Variant, Stored S>
Variant ForKind(auto&& value) {
  return Variant(std::in_place_index<kKindIndex<S>>,
                 std::forward<decltype(value)>(value));
}

// Calls `visit.operator()<S>(value)` with the kind and value in a PerKind.
decltype(auto) VisitKind(const auto& per_kind, auto&& visit) {
  return boost::mp11::mp_with_index<kKindCount>(
      per_kind.index(), [&](auto index) -> decltype(auto) {
        using S = boost::mp11::mp_at_c<Kinds, index>;
        return visit.template operator()<S>(std::get<index>(per_kind));
      });
}

// Calls `visit.operator()<S>()` for every kind.
void ForEachKind(auto&& visit) {
  [&]<class... S>(boost::mp11::mp_list<S...>) {
    (visit.template operator()<S>(), ...);
  }(Kinds());
}

}  // namespace sketchd

#endif  // SKETCHD_CORE_SKETCH_KINDS_H_
