/*
 * A job that builds one page of a file's unwind table, and shares nothing with other files' jobs.
 */
#pragma once

#include "base/workers.h"
#include "unwind/source.h"

/* A file's unwind information, which its jobs take turns to use. */
struct page_source;

/* It copies the folders of `search`, since a job may outlive them. */
struct page_source *page_source_create(struct binary *binary, const struct debug_search *search);
/* Accepts NULL. */
void page_source_unref(struct page_source *source);

/* A page whose number has this bit is no table, but a part of the file as it is. */
#define RAW_PAGE (UINT32_C(1) << 31)
#define RAW_PAGE_SIZE (32 << 10)

struct page_job {
	struct job job;
	struct page_source *source;
	uint32_t number;

	/* The result. It is worthless if the file did not answer in time. */
	bool timed_out;
	ARRAY(struct unwind_row) rows; /* at least one */
	struct table rules;	       /* that the rows refer to: this page's own list */
	uint8_t *raw;		       /* of a raw page, which has only this and the next */
	size_t raw_size;	       /* 0 if it cannot be read */
	size_t source_bytes;	       /* the memory that the source now holds */
};

/* Submit it, and later call job_release(). */
struct page_job *page_job_create(struct page_source *source, uint32_t number);

/* A list of rules that has only those which every list starts with. */
struct table page_first_rules(void);
