use super::*;
use crate::testing::dirty;
use crate::{Cpu, ErrorKind, Result};

const ROOMY: Capacity =
    Capacity { axes: 2, maps: 12, rows: 200, kernel_maps: 8, offsets: 80, pairs: 400, work: 100 };
const ROWS: [i32; 15] = [5, 3, -1, 0, 0, 0, 0, 1, 0, 5, 3, -1, 0, -3, 2];

fn insert(manager: &mut Manager<'_>, rows: &[i32]) -> Result<Key> {
    manager.insert(
        Cpu::detect(),
        Key::copied(&[1, 1], "")?,
        Coords::new(rows, 2)?,
        &mut [],
        &mut [],
    )
}

/// Every key, row and pair of a small U-Net.
fn network(manager: &mut Manager<'_>) -> Result<String> {
    let (mut key, mut seen) = (insert(manager, &ROWS)?, String::new());
    let down = Kernel::cube(2).stride(2);
    for (layer, kernel) in [
        (Layer::Convolution, Kernel::cube(3)),
        (Layer::Convolution, down),
        (Layer::Convolution, Kernel::cube(3).stride(2)),
        (Layer::Generative, down),
        (Layer::Transposed, down),
    ] {
        let before = manager.keys().count();
        let link = manager.connect(Cpu::detect(), layer, &kernel, &key, None);
        let link = link.inspect_err(|_| assert_eq!(manager.keys().count(), before))?;
        key = link.key;
        seen += &format!("{key} {:?} {:?}", manager.coords(&key)?, manager.pairs(link.kernel_map)?);
    }
    Ok(seen)
}

#[test]
fn each_full_pool_names_a_capacity_that_is_enough() {
    let expected = network(&mut Manager::new(&mut dirty(Manager::bytes(ROOMY)), ROOMY).unwrap());
    let mut capacity =
        Capacity { axes: 2, maps: 0, rows: 0, kernel_maps: 0, offsets: 0, pairs: 0, work: 0 };
    loop {
        let mut memory = dirty(Manager::bytes(capacity) + 1);
        assert_eq!(Manager::new(&mut memory[2..], capacity).err().unwrap().kind, ErrorKind::Memory);
        let error = match network(&mut Manager::new(&mut memory[1..], capacity).unwrap()) {
            Ok(seen) => return assert_eq!(Ok(seen), expected),
            Err(error) => error,
        };
        let field = match error.what {
            "maps" => &mut capacity.maps,
            "voxels" => &mut capacity.rows,
            "kernel maps" => &mut capacity.kernel_maps,
            "offsets" => &mut capacity.offsets,
            "pairs" => &mut capacity.pairs,
            "work" => &mut capacity.work,
            _ => panic!("{error}"),
        };
        assert!(error.available == *field as i64 && error.needed > error.available, "{error}");
        *field = error.needed as usize;
    }
}

#[test]
fn layers_share_a_kernel_map_until_the_manager_is_cleared() -> Result {
    let mut memory = dirty(Manager::bytes(ROOMY));
    let mut manager = Manager::new(&mut memory, ROOMY)?;
    let (key, kernel) = (insert(&mut manager, &ROWS)?, Kernel::cube(3));
    let first = manager.connect(Cpu::detect(), Layer::Convolution, &kernel, &key, None)?;
    let second = manager.connect(Cpu::detect(), Layer::Pooling, &kernel, &key, None)?;
    assert_eq!(first.kernel_map, second.kernel_map);
    manager.clear();
    let empty = insert(&mut manager, &[])?;
    let link = manager.connect(Cpu::detect(), Layer::Convolution, &kernel, &empty, None)?;
    assert_eq!(manager.pairs(link.kernel_map)?.starts, [0; 10]);
    assert_eq!(manager.pairs(first.kernel_map).unwrap_err().kind, ErrorKind::Stale);
    Ok(())
}

#[test]
fn a_second_union_and_a_new_batch_get_maps_of_their_own() -> Result {
    let (cpu, mut memory) = (Cpu::detect(), dirty(Manager::bytes(ROOMY)));
    let mut manager = Manager::new(&mut memory, ROOMY)?;
    let (a, b) = (insert(&mut manager, &ROWS)?, insert(&mut manager, &[0, 9, 9, 0, 1, 0])?);
    assert_eq!(b.id(), b"00001");
    let origin = manager.origin(cpu)?;
    assert_eq!(manager.coords(&origin)?.values(), [0, 0, 0, 5, 0, 0]);

    let mut kept = [9; 2];
    let pruned = manager.prune(&a, &[0, 1, 0, 1], &mut kept)?;
    assert_eq!((pruned.id(), kept), (&b"pruned"[..], [1, 3]));
    let mut inverse = [9; 6];
    let first = manager.union(cpu, &[a, b], &mut inverse)?;
    assert_eq!((first.id(), inverse), (&b"merge"[..], [0, 1, 2, 3, 4, 2]));
    let second = manager.union(cpu, &[b, pruned], &mut [])?;
    assert_eq!(second.id(), b"merge-00001");
    assert_eq!(manager.coords(&second)?.values(), [0, 9, 9, 0, 1, 0, 0, 0, 0, 0, -3, 2]);

    assert_eq!(manager.origin(cpu)?, origin);
    insert(&mut manager, &[2, 1, 1])?;
    let origin = manager.origin(cpu)?;
    assert_eq!(manager.coords(&origin)?.values(), [0, 0, 0, 2, 0, 0, 5, 0, 0]);
    Ok(())
}

#[test]
fn coordinates_off_the_tensor_stride_are_refused() -> Result {
    let mut memory = dirty(Manager::bytes(ROOMY));
    let (key, rows) = (Key::copied(&[2, 2], "")?, Coords::new(&[1, -2, 4, 1, 2, 3], 2)?);
    let error =
        Manager::new(&mut memory, ROOMY)?.insert(Cpu::detect(), key, rows, &mut [], &mut []);
    let message = "row 1: a coordinate is not a multiple of the tensor stride";
    assert_eq!(error.unwrap_err().to_string(), message);
    Ok(())
}
