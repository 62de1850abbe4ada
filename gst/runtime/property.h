// GObject properties from the members of a settings struct, whose initialisers are the defaults.
#pragma once

#include <functional>
#include <initializer_list>
#include <vector>

#include "runtime/fields.h"
#include "runtime/handles.h"
#include "runtime/settings.h"

namespace cudafx::gst {

struct Property {
  GParamSpec* spec = nullptr;
  std::function<void(AnySettable&, const GValue*)> set;
  std::function<void(const AnySettable&, GValue*)> get;
};

// With ids from `first_id` on.
void install_properties(GObjectClass* klass, const std::vector<Property>& properties,
                        guint first_id);

struct NoSettings {};

inline std::vector<Property> no_properties() {
  return {};
}

enum class Affects : uint8_t {
  Pixels,
  Plan,  // which may keep its caps, so a number is still controllable
  Caps,
};

struct About {
  const char* name;
  const char* nick;
  const char* blurb;
  Affects affects = Affects::Pixels;
};

template <class Enum>
struct Choice {
  Enum value;
  const char* nick;
  const char* description;
};

// Registers the type the first time that its name is seen.
GType enum_type(const char* name, std::vector<GEnumValue> values);

template <class Enum>
GType enum_type(const char* name, std::initializer_list<Choice<Enum>> choices) {
  std::vector<GEnumValue> values;
  for (const auto& [value, nick, description] : choices)
    values.push_back({static_cast<gint>(value), description, nick});
  return enum_type(name, std::move(values));
}

namespace detail {

inline GParamFlags flags_of(const About& about, bool numeric) {
  return combine(G_PARAM_READWRITE, G_PARAM_STATIC_STRINGS, GST_PARAM_MUTABLE_PLAYING,
                 numeric && about.affects != Affects::Caps ? GST_PARAM_CONTROLLABLE : 0);
}

template <class Settings, class T, class Read, class Write>
Property bind(GParamSpec* spec, const About& about, T Settings::* member, Read read, Write write) {
  return {spec,
          [=, affects_plan = about.affects != Affects::Pixels](AnySettable& owner,
                                                               const GValue* value) {
            static_cast<Settable<Settings>&>(owner).request(member, static_cast<T>(read(value)),
                                                            affects_plan);
          },
          [=](const AnySettable& owner, GValue* value) {
            write(value, static_cast<const Settable<Settings>&>(owner).requested().*member);
          }};
}

}  // namespace detail

template <class Settings>
Property number(const About& about, double Settings::* member, double low, double high,
                const Settings& defaults = {}) {
  return detail::bind(g_param_spec_double(about.name, about.nick, about.blurb, low, high,
                                          defaults.*member, detail::flags_of(about, true)),
                      about, member, g_value_get_double, g_value_set_double);
}

template <class Settings>
Property number(const About& about, int Settings::* member, int low, int high,
                const Settings& defaults = {}) {
  return detail::bind(g_param_spec_int(about.name, about.nick, about.blurb, low, high,
                                       defaults.*member, detail::flags_of(about, true)),
                      about, member, g_value_get_int, g_value_set_int);
}

template <class Settings>
Property number(const About& about, int64_t Settings::* member, int64_t low, int64_t high) {
  return detail::bind(g_param_spec_int64(about.name, about.nick, about.blurb, low, high,
                                         Settings{}.*member, detail::flags_of(about, true)),
                      about, member, g_value_get_int64, g_value_set_int64);
}

template <class Settings>
Property colour(const About& about, uint32_t Settings::* member) {
  return detail::bind(g_param_spec_uint(about.name, about.nick, about.blurb, 0, G_MAXUINT32,
                                        Settings{}.*member, detail::flags_of(about, true)),
                      about, member, g_value_get_uint, g_value_set_uint);
}

template <class Settings>
Property toggle(const About& about, bool Settings::* member, const Settings& defaults = {}) {
  return detail::bind(g_param_spec_boolean(about.name, about.nick, about.blurb, defaults.*member,
                                           detail::flags_of(about, false)),
                      about, member, g_value_get_boolean, g_value_set_boolean);
}

// From 1/`most` to `most`/1.
template <class Settings>
Property fraction(const About& about, Fraction Settings::* member, int most) {
  const auto [numerator, denominator] = Settings{}.*member;
  return detail::bind(
      gst_param_spec_fraction(about.name, about.nick, about.blurb, 1, most, most, 1, numerator,
                              denominator, detail::flags_of(about, false)),
      about, member,
      [](const GValue* value) {
        return Fraction{gst_value_get_fraction_numerator(value),
                        gst_value_get_fraction_denominator(value)};
      },
      [](GValue* value, Fraction held) {
        gst_value_set_fraction(value, held.numerator, held.denominator);
      });
}

template <class Owner>
Property read_only_text(const About& about, std::string (Owner::*read)() const) {
  return {g_param_spec_string(about.name, about.nick, about.blurb, nullptr,
                              combine(G_PARAM_READABLE, G_PARAM_STATIC_STRINGS)),
          nullptr, [read](const AnySettable& owner, GValue* value) {
            const std::string text = (static_cast<const Owner&>(owner).*read)();
            g_value_set_string(value, text.empty() ? nullptr : text.c_str());
          }};
}

template <class Owner>
Property read_only_count(const About& about, uint64_t (Owner::*read)() const) {
  return {g_param_spec_uint64(about.name, about.nick, about.blurb, 0, G_MAXUINT64, 0,
                              combine(G_PARAM_READABLE, G_PARAM_STATIC_STRINGS)),
          nullptr, [read](const AnySettable& owner, GValue* value) {
            g_value_set_uint64(value, (static_cast<const Owner&>(owner).*read)());
          }};
}

// Null and the empty string are the same, and the default.
template <class Settings>
Property text(const About& about, std::string Settings::* member) {
  return detail::bind(
      g_param_spec_string(about.name, about.nick, about.blurb, nullptr,
                          detail::flags_of(about, false)),
      about, member, [](const GValue* value) { return take_string(g_value_dup_string(value)); },
      [](GValue* value, const std::string& held) {
        g_value_set_string(value, held.empty() ? nullptr : held.c_str());
      });
}

template <class Settings, class Enum>
Property choice(const About& about, Enum Settings::* member, GType type,
                const Settings& defaults = {}) {
  return detail::bind(
      g_param_spec_enum(about.name, about.nick, about.blurb, type,
                        static_cast<gint>(defaults.*member), detail::flags_of(about, false)),
      about, member, g_value_get_enum,
      [](GValue* value, Enum held) { g_value_set_enum(value, static_cast<gint>(held)); });
}

template <class Settings, class Enum>
Property choice(const About& about, Enum Settings::* member, const char* type_name,
                std::initializer_list<Choice<Enum>> choices, const Settings& defaults = {}) {
  return choice(about, member, enum_type(type_name, choices), defaults);
}

}  // namespace cudafx::gst
