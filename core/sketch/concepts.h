// What a kind of sketch must provide. The server, the formats and the shared
// law tests are written once against these concepts.

#ifndef SKETCHD_CORE_SKETCH_CONCEPTS_H_
#define SKETCHD_CORE_SKETCH_CONCEPTS_H_

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/codec.h"
#include "core/sketch/common.h"
#include "core/sketch/hash.h"

namespace sketchd {

// A value that can be created, changed, asked and saved. Const methods change
// nothing, so any number of threads may call them at once.
template <class S>
concept Stored = requires(
                     S& sketch, const S& view, const typename S::Spec& spec,
                     const typename S::Input& input,
                     const typename S::Question& question, Union<S> sketches,
                     uint64_t load, Writer& writer, Reader& reader) {
  // The kind as users type it.
  { S::kName } -> std::convertible_to<std::string_view>;

  // Checks a spec and fills in the defaults that depend on other fields.
  // All functions below, other than Create, take resolved specs.
  { S::Resolve(spec) } -> std::same_as<absl::StatusOr<typename S::Spec>>;
  { S::Create(spec) } -> std::same_as<absl::StatusOr<S>>;
  { view.spec() } -> std::same_as<const typename S::Spec&>;
  // What the spec buys, in a plain sentence.
  { S::Guarantee(spec) } -> std::same_as<std::string>;

  // Applies all of `input` or, on an error, none. The result depends on the
  // sketch and the input alone: no clock, CPU feature or libm may matter.
  { sketch.Apply(input) } -> std::same_as<absl::StatusOr<typename S::Receipt>>;

  // Answers for the union of zero or more sketches of one shape. There is at
  // most one unless the kind is Mergeable.
  {
    S::Ask(sketches, question)
  } -> std::convertible_to<absl::StatusOr<typename S::Answer>>;

  { view.stats() } -> std::same_as<Stats>;

  // For admitting a change: the most load that an input can add (or the
  // error, if even an empty sketch would refuse it), and the bytes needed
  // at a load.
  { view.fill() } -> std::same_as<Fill>;
  { S::LoadOf(spec, input) } -> std::same_as<absl::StatusOr<uint64_t>>;
  { S::BytesAt(spec, load) } -> std::same_as<uint64_t>;

  // The state, without the spec. Load reports failure through the reader.
  view.Save(writer);
  { S::Load(spec, reader) } -> std::same_as<S>;
} && std::copyable<S>;

// A kind whose sketches can be merged, asked as a union and kept in a Window.
template <class S>
concept Mergeable =
    Stored<S> && requires(S& sketch, const S& other, Union<S> sketches) {
      // FAILED_PRECONDITION, naming a field, if the specs' shapes differ.
      {
        S::CheckSameShape(other.spec(), other.spec())
      } -> std::same_as<absl::Status>;
      // Makes a sketch stand for its own items and the other's, or on an error
      // leaves it unchanged. It is as deterministic as Apply.
      { sketch.Merge(other) } -> std::same_as<absl::Status>;
      // Stats::error for a union, without the work of uniting.
      { S::ErrorOf(sketches) } -> std::same_as<double>;
    };

// A kind that has inputs which take things out again.
template <class S>
concept Removable = Stored<S> && requires(S& sketch, Items items) {
  { sketch.Remove(items) } -> std::same_as<absl::StatusOr<Flags>>;
};

// A kind that also says how often it holds each item of an input.
template <class S>
concept Tallying = Mergeable<S> &&
                   requires(Union<S> sketches, const typename S::Input& items) {
                     { S::Tally(sketches, items) } -> std::same_as<Tallies>;
                   };

// A kind whose copies share their memory, so that a slow change can be made on
// a copy while the original answers.
template <class S>
concept CopyOnWrite = Stored<S> && S::kCopiesShareMemory;

// A kind that also answers how one union relates to others.
template <class S>
concept Comparable = Mergeable<S> && requires(Union<S> sketches) {
  S::Compare(sketches, sketches);
  S::Overlap({}, sketches);
};

}  // namespace sketchd

#endif  // SKETCHD_CORE_SKETCH_CONCEPTS_H_
