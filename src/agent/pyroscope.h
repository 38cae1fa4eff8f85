/* Turns a stored profile into requests for Pyroscope's push.v1.PusherService/Push, in JSON. */
#pragma once

#include "profile/profile.h"

typedef ARRAY(char *) pyroscope_bodies;

/* Uses `profile` up. Adds as many bodies as the default limits ask for: none for no samples. */
void pyroscope_encode(struct profile *profile, pyroscope_bodies *bodies);
void pyroscope_bodies_deinit(pyroscope_bodies *bodies);
