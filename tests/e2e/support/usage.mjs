// What a process holds.
import fs from 'node:fs';

/** Its open descriptors, and its resident memory that no file backs. */
export function usage({ pid }) {
  const [, kilobytes] = fs.readFileSync(`/proc/${pid}/status`, 'utf8').match(/RssAnon:\s*(\d+)/);
  return { descriptors: fs.readdirSync(`/proc/${pid}/fd`).length, kilobytes: Number(kilobytes) };
}
