local test = require "perf.test"

local JIFFIES, TICKS = 100, 10000000 -- in a second

local function machine(files)
  local host = test.host()
  host:stub_files(files)
  return host
end

---/proc/stat for processors that have been {busy, idle} for so many seconds.
local function stat(...)
  local text = "cpu  9 9 9 9 9 9 9 9 0 0\n"
  for number, seconds in ipairs { ... } do
    local busy, idle = seconds[1] * JIFFIES, seconds[2] * JIFFIES
    text = text .. ("cpu%d %d 0 0 %d 0 0 0 0 0 0\n"):format(number - 1, busy, idle)
  end
  return text .. "intr 5 0 0\nctxt 1234\n"
end

test.case("_Total is the processors' average", function()
  local files = { ["/proc/stat"] = stat({ 5, 5 }, { 5, 5 }) }
  local host = machine(files)
  local first = host:watch [[\Processor(0)\% Processor Time]]
  local total = host:watch [[\Processor(_Total)\% Processor Time]]
  host:advance(4)
  files["/proc/stat"] = stat({ 9, 5 }, { 6, 8 })
  test.near(first:value(), 100)
  test.near(total:value(), 62.5)
end)

test.case("a processor that goes offline goes away, and only its set is read", function()
  local files = { ["/proc/stat"] = stat({ 1, 1 }, { 1, 1 }) }
  local host = machine(files)
  test.equal(#host:calls("read_file"), 0)
  test.equal(host:raw [[\Processor(1)\% User Time]], TICKS)
  files["/proc/stat"] = stat { 1, 1 }
  test.equal(host:raw [[\Processor(1)\% User Time]], nil)
  for _, arguments in ipairs(host:calls("read_file")) do
    test.equal(arguments[1], "/proc/stat")
  end
end)

test.case("memory is in bytes", function()
  local host = machine {
    ["/proc/meminfo"] = "MemTotal:  4000 kB\nMemAvailable: 1000 kB\nBuffers: 1 kB\nCached: 2 kB\n"
      .. "SwapCached: 99 kB\nSwapTotal: 8 kB\nSwapFree: 3 kB\nCommitted_AS: 7 kB\n",
    ["/proc/vmstat"] = "pgfault 50\npgmajfault 6\n",
  }
  test.equal(host:value [[\Memory\Available Bytes]], 1000 * 1024)
  test.equal(host:value [[\Memory\Cache Bytes]], 3 * 1024)
  test.equal(host:value [[\Memory\Swap Used Bytes]], 5 * 1024)
  test.near(host:value [[\Memory\% Memory In Use]], 75)
  test.equal(host:raw [[\Memory\Major Page Faults/sec]], 6)
end)

test.case("the system counts processes and threads", function()
  local host = machine {
    ["/proc/loadavg"] = "0.10 0.20 0.30 3/140 999\n",
    ["/proc/stat"] = stat { 1, 1 },
  }
  host:stub("list_dir", { "1", "self", "22", "3x", "stat" })
  test.equal(host:value [[\System\Processes]], 2)
  test.equal(host:value [[\System\Threads]], 140)
  test.equal(host:value [[\System\Runnable Threads]], 3)
  test.equal(host:raw [[\System\Context Switches/sec]], 1234)
end)

test.case("disks leave out partitions and virtual devices", function()
  local function diskstats(reads, read_ms)
    local line = ("%d 0 %d %d 0 0 0 0 0 0 0\n"):format(reads, reads * 8, read_ms)
    return "   8   0 sda " .. line .. "   8   1 sda1 " .. line .. " 253   0 dm-0 " .. line
      .. " 104   0 cciss/c0d0 " .. line
  end
  local files = { ["/proc/diskstats"] = diskstats(0, 0) }
  local host = machine(files)
  host:stub("list_dir", function(path)
    return path == "/sys/block" and { "sda", "dm-0", "cciss!c0d0" } or { "dm-0" }
  end)
  local latency = host:watch [[\PhysicalDisk(sda)\Avg. Disk sec/Read]]
  local bytes = host:watch [[\PhysicalDisk(_Total)\Disk Read Bytes/sec]]
  host:advance(2)
  files["/proc/diskstats"] = diskstats(10, 50)
  test.near(latency:value(), 0.005)
  test.near(bytes:value(), 2 * 10 * 4096 / 2)
end)

test.case("a machine that shows no disks or network has none", function()
  local host = machine {}
  test.equal(host:collect [[\PhysicalDisk(sd*)\*]], {})
  test.equal(host:collect [[\Network Interface(*)\*]], {})
end)

test.case("an interface's name may touch its first number", function()
  local host = machine {
    ["/proc/net/dev"] = "Inter-|   Receive   |  Transmit\n face |bytes    packets|bytes\n"
      .. "eth0.100:12345678901 2 3 4 0 0 0 0 50 6 70 80 0 0 0 0\n",
  }
  test.equal(host:raw [[\Network Interface(eth0.100)\Bytes Received/sec]], 12345678901)
  test.equal(host:raw [[\Network Interface(eth0.100)\Bytes Sent/sec]], 50)
  test.equal(host:raw [[\Network Interface(eth0.100)\Packet Errors/sec]], 73)
  test.equal(host:raw [[\Network Interface(eth0.100)\Packets Discarded/sec]], 84)
end)

test.case("file systems: the real ones are listed, and a dead one is unknown", function()
  local host = machine {
    ["/proc/self/mounts"] = [[
overlay / overlay rw 0 0
proc /proc proc rw 0 0
tmpfs /run tmpfs rw 0 0
/dev/loop0 /snap/core squashfs ro 0 0
/dev/sdb1 /media/My\040Disk ext4 rw 0 0
server:/export /nfs nfs4 rw 0 0
]],
  }
  local dead = false
  host:stub("statvfs", function(path)
    test.delay(dead and path == "/nfs" and 3600 or 0)
    return { total_bytes = 1000, free_bytes = 400, available_bytes = 200 }
  end)
  test.equal(host:instances "LogicalDisk", { "/", "/media/My Disk", "/nfs" })
  test.equal(host:value [[\LogicalDisk(/nfs)\Free Bytes]], 200)
  test.near(host:value [[\LogicalDisk(/)\% Free Space]], 25)

  dead = true
  local rows = host:collect [[\LogicalDisk(*)\Size Bytes]]
  test.equal({ rows[1].value, rows[2].value, rows[3].value }, { 1000, 1000, nil })
  test.equal({ rows[3].instance, rows[3].stale }, { "/nfs", false })
end)
