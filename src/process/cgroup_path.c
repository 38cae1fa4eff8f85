/*
 *		cgroupfs driver			systemd driver
 * Docker	docker/ID			system.slice/docker-ID.scope
 * containerd	NAMESPACE/ID			system.slice/nerdctl-ID.scope
 * Podman	libpod_parent/libpod-ID		machine.slice/libpod-ID.scope
 * A pod	kubepods/QOS/podUID		kubepods.slice/.../kubepods-QOS-podUID.slice
 *   containerd	  ID				  cri-containerd-ID.scope
 *   CRI-O	  crio-ID			  crio-ID.scope
 *
 * A runtime that is given a systemd path and uses cgroupfs makes one folder, SLICE:PREFIX:ID.
 */
#include "process/cgroup_path.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

static const char HEX_DIGITS[] = "0123456789abcdef";

bool container_id_is_full(const char *text)
{
	return strspn(text, HEX_DIGITS) == CONTAINER_ID_LENGTH && !text[CONTAINER_ID_LENGTH];
}

static bool parse_container(const char *name, const char *parent, char *id)
{
	size_t end = strlen(name) - (text_ends_with(name, ".scope") ? strlen(".scope") : 0);
	const char *start;

	/* conmon watches a container from outside it, in a cgroup with the same ID. */
	if (end < CONTAINER_ID_LENGTH || strstr(name, "conmon"))
		return false;
	start = name + end - CONTAINER_ID_LENGTH;
	if (strspn(start, HEX_DIGITS) != CONTAINER_ID_LENGTH)
		return false;
	/* A bare ID under libpod_parent is a Podman pod's. */
	if (start == name ? strcmp(parent, "libpod_parent") == 0 : !strchr("-:", start[-1]))
		return false;
	memcpy(id, start, CONTAINER_ID_LENGTH);
	return true;
}

/* A static pod's UID is 32 hex digits. systemd's names have '_' for the '-' in the others. */
static bool parse_pod(const char *name, char *uid)
{
	const char *start = text_starts_with(name, "pod") ? name : strstr(name, "-pod");
	size_t length;

	if (!start)
		return false;
	start += strlen(start == name ? "pod" : "-pod");
	length = strspn(start, "0123456789abcdef-_");
	if ((length != 32 && length != POD_UID_LENGTH) ||
	    (start[length] && !text_starts_with(start + length, ".slice")))
		return false;
	for (size_t i = 0; i < length; i++)
		uid[i] = (char)(start[i] == '_' ? '-' : start[i]);
	return true;
}

static bool parse_user(const char *name, uid_t *user)
{
	const char *digits;
	char *end;

	if (!text_starts_with(name, "user-"))
		return false;
	digits = name + strlen("user-");
	*user = strtoul(digits, &end, 10);
	return end != digits && strcmp(end, ".slice") == 0;
}

void cgroup_path_parse(const char *path, struct cgroup_path_facts *facts)
{
	char name[NAME_MAX + 1], parent[NAME_MAX + 1] = "";

	memset(facts, 0, sizeof(*facts));
	for (const char *at = path; *at;) {
		size_t length;

		at += strspn(at, "/");
		length = strcspn(at, "/");
		snprintf(name, sizeof(name), "%.*s", (int)MIN(length, NAME_MAX), at);
		at += length;
		if (text_ends_with(name, ".service") || text_ends_with(name, ".scope"))
			memcpy(facts->unit, name, sizeof(name));
		if (!facts->in_user_slice)
			facts->in_user_slice = parse_user(name, &facts->user);
		if (!facts->pod_length && parse_pod(name, facts->pod_uid))
			facts->pod_length = at - path;
		if (parse_container(name, parent, facts->container_id)) {
			facts->container_length = at - path;
			return;
		}
		memcpy(parent, name, sizeof(name));
	}
}
