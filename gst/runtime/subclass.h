// The GObject boilerplate for a type whose instances each own a C++ object with all their state.
#pragma once

#include "runtime/report.h"

namespace cudafx::gst {

// `Parent` and `ParentClass` are the instance and class structs of the type to derive from. Each
// `State` may serve only one type.
template <class State, class Parent, class ParentClass>
struct Subclass {
  struct Instance {
    Parent parent;
    State* state;
  };

  static inline ParentClass* parent_class = nullptr;

  static State& of(void* instance) { return *static_cast<Instance*>(instance)->state; }

  // Turns a method of the state into a virtual function that returns whether it succeeded.
  template <auto kMethod, class Self, class... Args>
  static gboolean guarded(Self* self, Args... args) {
    return guard(self, [&] { return (of(self).*kMethod)(args...); });
  }

  static void construct(GTypeInstance* untyped, gpointer /*klass*/) {
    auto* instance = reinterpret_cast<Instance*>(untyped);
    instance->state = new State(&instance->parent);
  }

  // Returns the type, and registers it on first use. Without `init_instance` the type is abstract,
  // and the types derived from it must create the state.
  template <void (*kInitClass)(ParentClass*)>
  static GType define(GType parent, const char* name, GInstanceInitFunc init_instance = construct) {
    const auto init_class = [](gpointer klass, gpointer /*data*/) {
      parent_class = static_cast<ParentClass*>(g_type_class_peek_parent(klass));
      G_OBJECT_CLASS(klass)->finalize = [](GObject* self) {
        delete &of(self);
        G_OBJECT_CLASS(parent_class)->finalize(self);
      };
      kInitClass(static_cast<ParentClass*>(klass));
    };
    static const GType type = g_type_register_static_simple(
        parent, name, sizeof(ParentClass), init_class, sizeof(Instance), init_instance,
        init_instance != nullptr ? GTypeFlags{} : G_TYPE_FLAG_ABSTRACT);
    return type;
  }
};

}  // namespace cudafx::gst
