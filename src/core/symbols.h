#pragma once

#include <array>
#include <deque>
#include <map>
#include <set>
#include <string>

#include "core/dim.h"
#include "core/polynomial.h"

namespace infer {

class Symbols;

/// What a `Dim` that is not a constant points to.
struct Formula {
  Symbols* symbols;
  const Polynomial* terms;
  std::int64_t hint;
  int last_symbol;  ///< The highest symbol number that it needs.
  int weight;       ///< How many atoms evaluating it visits.
  Dim canonical;    ///< Itself, until a symbol in it is replaced.
};

/// A factor that algebra cannot open: a symbol, or a floored quotient.
struct Atom {
  int symbol = -1;
  Dim dividend = 0;
  Dim divisor = 1;
};

/// An answer that a graph relies on, about the sign of a formula.
struct Guard {
  enum class Relation : std::uint8_t { Zero, NotZero, Positive };

  const Formula* formula;
  Relation relation;

  auto operator<=>(const Guard&) const = default;
};

/// The symbols of one graph, with their hints, the formulas over them and the guards on those.
/// Symbols are numbered in the order in which a call learns their values.
class Symbols {
 public:
  Symbols() = default;
  Symbols(const Symbols&) = delete;
  Symbols& operator=(const Symbols&) = delete;

  /// Adds a symbol. If it is now -1, 0, 1 or unbounded, the graph is tied to that value, and a
  /// constant comes back.
  Dim add(std::string name, std::int64_t hint);

  /// The symbol of this number, or what guards have made of it.
  Dim at(int number);

  int count() const { return static_cast<int>(hints_.size()); }
  Sizes hints() const { return Sizes(hints_); }

  /// Whether the first symbols may have these values. Guards that need later symbols are passed
  /// over, and so are those that need only the first `checked`.
  bool admit(std::span<const std::int64_t> values, std::size_t checked = 0) const;
  std::vector<std::string> describe_guards() const;

  // The rest serves the arithmetic of `Dim`.
  Dim intern(Polynomial terms);
  /// `a + b`, `a - b` or `a * b`. A graph asks for the same few over and over.
  Dim calculate(Dim a, char sign, Dim b);
  Dim quotient_atom(Dim dividend, Dim divisor);
  const Atom& atom(int number) const { return atoms_[number]; }
  std::string describe(const Formula& formula) const;
  void guard(const Formula& formula, Guard::Relation relation);

 private:
  void replace_a_symbol_in(const Formula& zero);
  Dim substitute(const Formula& formula, int atom, Dim replacement);
  Dim atom_as_dim(int number) { return intern({{{number}, 1}}); }

  std::vector<std::string> names_;
  std::vector<std::int64_t> hints_;
  std::deque<Atom> atoms_;
  std::map<std::pair<Polynomial, Polynomial>, int> quotients_;
  std::map<Polynomial, Formula*> interned_;
  std::deque<Formula> formulas_;
  std::map<std::array<std::int64_t, 5>, Dim> calculated_;
  std::vector<Guard> guards_;
  std::set<Guard> known_guards_;
};

Polynomial terms_of(Dim dim);

}  // namespace infer
