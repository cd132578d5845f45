// Builds the modules for a Debian cloud kernel, and boots that kernel under QEMU with them.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

import { has, needs, perflua, root, sanitizers } from '../harness.mjs';

const here = path.join(root, 'tests/e2e/kernel');
const MINUTES = 60_000;

/** The newest cloud kernel whose headers are installed, such as "6.1.0-30-cloud-amd64". */
export const release = (fs.existsSync('/lib/modules') ? fs.readdirSync('/lib/modules') : [])
  .filter((name) => name.endsWith('-cloud-amd64') && fs.existsSync(`/lib/modules/${name}/build`))
  .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))
  .pop();

export function needsKernel(...programs) {
  if (sanitizers) return { skip: 'runs in the build without sanitizers' };
  if (!release) return { skip: 'not installed: linux-headers-cloud-amd64' };
  return needs('make', ...programs);
}

/** The image that matches the headers, fetched once; undefined if apt cannot get it. */
export async function kernelImage(box) {
  const image = path.join(root, '.cache', `vmlinuz-${release}`);
  if (fs.existsSync(image)) return image;
  const options = { program: 'apt-get', timeout: 2 * MINUTES };
  const { status } = await box.run(['download', `linux-image-${release}`], options);
  if (status !== 0) return undefined;
  const archive = fs.readdirSync(box.dir).find((name) => name.endsWith('.deb'));
  await box.ok(['-x', archive, 'image'], { program: 'dpkg-deb', timeout: 2 * MINUTES });
  fs.mkdirSync(path.dirname(image), { recursive: true });
  fs.copyFileSync(box.path(`image/boot/vmlinuz-${release}`), `${image}.part`);
  fs.renameSync(`${image}.part`, image);
  return image;
}

/** Builds the modules in a folder. A warning from the compiler is a failure. */
export async function kbuild(box, folder, ...variables) {
  const args = ['-s', `-j${os.cpus().length}`, '-C', `/lib/modules/${release}/build`];
  await box.ok([...args, `M=${box.path(folder)}`, 'KCFLAGS=-Werror', ...variables, 'modules'], {
    program: 'make',
    timeout: 4 * MINUTES,
  });
}

/** Builds the sample and the slow driver in drivers/, against the module's tree and symbols. */
export async function buildDrivers(box, tree, symbols) {
  fs.cpSync(path.join(root, 'host/kernel/sample'), box.path('drivers'), { recursive: true });
  fs.copyFileSync(path.join(here, 'slow.c'), box.path('drivers/slow.c'));
  fs.appendFileSync(box.path('drivers/Kbuild'), 'obj-m += slow.o\n');
  const sample = path.join(root, 'manifests/kernel-sample.man');
  await box.ok(['ctrpp', '-prefix', 'Sample', '-o', 'drivers/sample_counters.h', sample]);
  await box.ok(['ctrpp', '-prefix', 'Slow', '-o', 'drivers/slow_counters.h', `${here}/slow.man`]);
  const variables = [`PERFLUA_INCLUDE=${tree}/include`, `KBUILD_EXTRA_SYMBOLS=${symbols}`];
  await kbuild(box, 'drivers', ...variables);
}

async function packInitramfs(box, modules) {
  const put = (from, to = from) => {
    fs.mkdirSync(path.dirname(box.path(`guest/${to}`)), { recursive: true });
    fs.copyFileSync(from, box.path(`guest/${to}`));
  };
  const misuse = await box.compile(path.join(here, 'misuse.c'), { libraries: [] });
  for (const program of [has('busybox'), perflua, misuse]) {
    put(program, `bin/${path.basename(program)}`);
    const { stdout } = await box.run([program], { program: 'ldd' });
    for (const library of stdout.match(/\/\S+(?= \()/g) ?? []) put(library);
  }
  const manifests = [path.join(root, 'manifests/kernel-sample.man'), path.join(here, 'slow.man')];
  for (const file of [...modules, ...manifests]) put(file, path.basename(file));
  put(path.join(here, 'init.sh'), 'init');
  fs.chmodSync(box.path('guest/init'), 0o755);
  fs.symlinkSync('busybox', box.path('guest/bin/sh'));
  for (const name of ['dev', 'proc', 'sys', 'tmp']) fs.mkdirSync(box.path(`guest/${name}`));
  box.write('guest/etc/passwd', 'root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n');
  const pack = 'chmod -R a+rX . && find . | busybox cpio -o -H newc -R 0:0 > ../initramfs';
  await box.ok(['-c', pack], { program: 'sh', cwd: 'guest' });
}

/** Runs init.sh. Returns the kernel's console, and {output, status} for each step by name. */
export async function boot(box, image, modules) {
  await packInitramfs(box, modules);
  const machine = box.start(
    [
      ...['-accel', 'tcg', '-smp', '2', '-m', '512', '-nic', 'none', '-nographic', '-no-reboot'],
      ...['-kernel', image, '-initrd', 'initramfs'],
      ...['-serial', 'mon:stdio', '-serial', 'file:steps'],
      ...['-append', 'console=ttyS0 panic=-1 oops=panic panic_on_warn=1 slub_debug=FZP quiet'],
    ],
    { program: 'qemu-system-x86_64' },
  );
  await machine.exit(3 * MINUTES).catch(() => machine.stop());
  const log = box.read('steps').replaceAll('\r', '');
  const steps = {};
  for (const [, name, output, status] of log.matchAll(/^@@ (\w+)\n([^]*?)@@ status (\d+)$/gm)) {
    steps[name] = { output, status: Number(status) };
  }
  return { console: machine.stdout + machine.stderr, log, steps };
}
