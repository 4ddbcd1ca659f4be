//! The threads and memory that a run may use, from the machine, its container and its cluster job.

/// The rest is left for the system and for what is not counted.
const MEMORY_SHARE: f64 = 0.75;

fn slurm(name: &str) -> Option<u64> {
    std::env::var(format!("SLURM_{name}")).ok()?.parse().ok().filter(|&value| value > 0)
}

/// The standard library already heeds affinity and a container's quota.
pub fn default_threads() -> usize {
    let available = std::thread::available_parallelism().map_or(1, usize::from);
    slurm("CPUS_PER_TASK").map_or(available, |allowed| available.min(allowed as usize))
}

/// The limit of this process's control group, which is how schedulers and systemd bound a job.
fn own_group(system: &mut sysinfo::System) -> Option<u64> {
    let own = sysinfo::get_current_pid().ok()?;
    let nothing = sysinfo::ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(sysinfo::ProcessesToUpdate::Some(&[own]), false, nothing);
    Some(system.process(own)?.cgroup_limits()?.total_memory)
}

/// The least of the machine's memory, its container's and this process's.
fn system_memory() -> Option<u64> {
    let mut system = sysinfo::System::new().ok()?;
    system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    let container = system.cgroup_limits().map(|limits| limits.total_memory);
    let limits = [Some(system.total_memory()), container, own_group(&mut system)];
    limits.into_iter().flatten().filter(|&bytes| bytes > 0).min()
}

pub fn default_memory() -> usize {
    let job = slurm("MEM_PER_NODE")
        .or_else(|| Some(slurm("MEM_PER_CPU")? * slurm("CPUS_PER_TASK").unwrap_or(1)))
        .map(|megabytes| megabytes << 20);
    let least = system_memory().into_iter().chain(job).min();
    least.map_or(eigene_linalg::Resources::default().memory, |bytes| (bytes as f64 * MEMORY_SHARE) as usize)
}

/// `500M`, `4G` or `1.5GB`, in powers of 1024. A number alone is megabytes, as in PLINK and Slurm.
pub fn parse_size(text: &str) -> Result<usize, String> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let power = ["K", "M", "G", "T"]
        .iter()
        .position(|letter| ["", "B", "IB"].iter().any(|rest| unit.to_uppercase() == format!("{letter}{rest}")));
    match (number.trim().parse::<f64>(), power.or(unit.is_empty().then_some(1))) {
        (Ok(number), Some(power)) if number > 0.0 => Ok((number * 1024f64.powi(power as i32 + 1)) as usize),
        _ => Err("expected a size such as 500M or 4G".into()),
    }
}
