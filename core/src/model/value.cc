#include "orrery/value.h"

#include <cmath>
#include <ostream>

#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/text.h"

namespace orrery {
namespace {

struct Speller {
  std::string operator()(std::monostate) const { return "NULL"; }
  std::string operator()(bool flag) const { return flag ? "true" : "false"; }
  std::string operator()(std::integral auto number) const { return internal::Cat(number); }
  std::string operator()(std::floating_point auto number) const {
    std::string text = internal::FormatFloat(number);
    if (!std::isfinite(number)) return internal::Cat("CAST('", text, "' AS f64)");
    return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
  }
  std::string operator()(const std::string& text) const { return internal::QuoteString(text); }
  std::string operator()(const Bytes& bytes) const {
    return "x'" + internal::ToHex({reinterpret_cast<const char*>(bytes.data()), bytes.size()}) +
           "'";
  }
  std::string operator()(Entity entity) const { return "@" + entity.ToString(); }
  std::string operator()(CalendarDate date) const { return "DATE '" + date.ToString() + "'"; }
  std::string operator()(const Value::Array& elements) const {
    std::string text = "[";
    for (const Value& element : elements) {
      text += (text.size() > 1 ? ", " : "") + element.ToString();
    }
    return text + "]";
  }
};

}  // namespace

template <class T>
T Value::As() const {
  T result{};
  internal::StoreValue({internal::ScalarTypeOf<T>()}, *this, reinterpret_cast<std::byte*>(&result),
                       "the result");
  return result;
}

template bool Value::As() const;
template signed char Value::As() const;
template unsigned char Value::As() const;
// NOLINTBEGIN(google-runtime-int): every spelling of an integer has to link.
template short Value::As() const;
template unsigned short Value::As() const;
template int Value::As() const;
template unsigned Value::As() const;
template long Value::As() const;
template unsigned long Value::As() const;
template long long Value::As() const;
template unsigned long long Value::As() const;
// NOLINTEND(google-runtime-int)
template float Value::As() const;
template double Value::As() const;
template std::string Value::As() const;
template Bytes Value::As() const;
template Entity Value::As() const;
template CalendarDate Value::As() const;

std::string Value::ToString() const { return internal::VisitValue(Speller(), *this); }

bool operator==(const Value& a, const Value& b) {
  return a.variant_ == b.variant_ && a.date_ == b.date_;
}

std::ostream& operator<<(std::ostream& out, const Value& value) { return out << value.ToString(); }

}  // namespace orrery
