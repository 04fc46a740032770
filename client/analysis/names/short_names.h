/* The names of a profile's functions as text reports show them: each as short as it can be while no other function of
 * the profile reads the same. Names that share a bare form get back their template arguments or their parameters, a
 * level at a time. Where that would be too long to read they get the word in which they differ, or else a number. */
#pragma once

#include "client/analysis/view.h"
#include "client/profile/profile.h"

/* The profile must outlive the result. If the view asks for full names, every name stays as it is. */
struct short_names *short_names_new(const struct profile *profile, const struct view *view);
void short_names_free(struct short_names *names);
DEFINE_CLEANUP(struct short_names *, short_names_free)

/* Also keeps names distinct from those of a second profile, if it is called before short_names_get(). */
void short_names_add_profile(struct short_names *names, const struct profile *profile);

/* The short form of the name of a method, a branch target or a variable. It lives as long as `names` and `name`. */
const char *short_names_get(struct short_names *names, const char *name);
